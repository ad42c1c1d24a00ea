"""One figure of a finished report as a PDF, SVG or PNG file."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import vl_convert

from triads_cli.errors import InputError, TriadsError
from triads_cli.pipeline.results import read_report
from triads_cli.pipeline.store import replacing
from triads_cli.report import theme
from triads_cli.report.choice import Choice, Figure, one_of
from triads_cli.report.motifs import figures as triad_figures
from triads_cli.report.motifs.results import TriadResults
from triads_cli.report.synergy import figures as synergy_figures
from triads_cli.report.synergy.results import SynergyResults
from triads_cli.text import listed

_FORMATS: dict[str, Callable[[str], bytes]] = {
    ".pdf": vl_convert.svg_to_pdf,
    ".svg": str.encode,
    ".png": lambda svg: vl_convert.svg_to_png(svg, ppi=216),
}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
AnyResults = TypeVar("AnyResults")


def write_figure(out: Path, file: Path, name: str | None, choice: Choice, *, titled: bool = True) -> None:
    convert = _FORMATS.get(file.suffix.lower())
    if convert is None:
        raise InputError(f"The ending of {file} names no format. The formats are {listed(_FORMATS)}.")
    frames, record = read_report(out)
    tables = {name: pa.Table.from_pandas(frame) for name, frame in frames.items()}
    if record["analysis"] == "synergy":
        figure = _chosen(synergy_figures.FIGURES, name, SynergyResults(tables, record), choice)
    else:
        figure = _chosen(triad_figures.FIGURES, name, TriadResults(tables, record), choice)
    try:
        content = convert(_svg(figure, titled))
    except (ValueError, RuntimeError) as error:
        reason = " ".join(str(error).partition("\n    at ")[0].split())  # without the JavaScript stack
        raise TriadsError(f"{file} could not be drawn: {reason}") from error
    with replacing(file) as partial:
        partial.write_bytes(content)


def _chosen(
    figures: Mapping[str, tuple[Callable[[AnyResults, Choice], Figure], set[str]]],
    name: str | None,
    results: AnyResults,
    choice: Choice,
) -> Figure:
    name = one_of("figure", name, list(figures))
    draw, options = figures[name]
    for option, value in choice._asdict().items():
        if value not in (None, ()) and option not in options:
            raise InputError(
                f"--{option.removesuffix('s')} does not apply to the figure {name}. See --figure in --help."
            )
    return draw(results, choice)


def _svg(figure: Figure, titled: bool) -> str:
    # Vega looks a title up among its signals, and finds "constructor" in any object. The space is trimmed when drawn.
    title: dict[str, Any] = {"text": f"{figure.title} ", "subtitle": figure.subtitle, "fontSize": 16, "offset": 14}
    spec = figure.spec | {"config": theme.CONFIG} | ({"title": title} if titled else {})
    return _NOT_XML.sub("\ufffd", vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]))
