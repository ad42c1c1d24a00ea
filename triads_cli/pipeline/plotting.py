"""`triads plot`: reads a folder's report and writes one of its figures to a file."""

from pathlib import Path

from triads_cli.errors import InputError
from triads_cli.pipeline.files import replacing
from triads_cli.pipeline.motifs.publishing import read_results
from triads_cli.report.choice import Choice
from triads_cli.report.motifs import figures as triad_figures
from triads_cli.report.motifs.results import TriadResults
from triads_cli.report.printing import FORMATS, chosen_figure, printed
from triads_cli.report.synergy import figures as synergy_figures
from triads_cli.report.synergy.results import SynergyResults
from triads_cli.text import listed


def write_figure(out: Path, file: Path, name: str | None, choice: Choice, *, titled: bool = True) -> None:
    """Draw the figure from what `out/report` shows, in the format that the ending of `file` names."""
    ending = file.suffix.lower()
    if ending not in FORMATS:
        raise InputError(f"The ending of {file} names no format. The formats are {listed(FORMATS)}.")
    tables, record = read_results(out)
    if record["analysis"] == "synergy":
        report = SynergyResults(tables, record, _synergy_report(choice.beside) if choice.beside else None)
        figure = chosen_figure(synergy_figures.FIGURES, name, report, choice)
    else:
        results = TriadResults(tables, record)
        name = name or triad_figures.default_figure(results, choice)
        figure = chosen_figure(triad_figures.FIGURES, name, results, choice)
    content = printed(figure, ending, titled=titled)
    with replacing(file) as unfinished:
        unfinished.write_bytes(content)


def _synergy_report(out: Path) -> SynergyResults:
    tables, record = read_results(out)
    if record["analysis"] != "synergy":
        raise InputError(f"--beside takes the folder of a synergy run, and {out} holds triads.")
    return SynergyResults(tables, record)
