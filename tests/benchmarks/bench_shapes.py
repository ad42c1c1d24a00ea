"""How time and memory grow with the input, and what each way of calling triads costs."""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

from tests.benchmarks.measuring import line, timed, timed_command
from tests.benchmarks.workloads import dense, firms, layers, star, with_long_names
from triads_cli.example.economy import economy

ROOT = Path(__file__).parents[2]
COUNTS = ("--statistics", "count")
# For a scale of 1 and of 10: the flows, and the options of `run`.
GROWING = {
    "300 layers of 14 links": lambda scale: (layers(300 * scale, 8, 14), ()),
    "20 layers of 3,000 links": lambda scale: (layers(20 * scale, 400, 3000), ("--no-aggregate",)),
    "500 samples of 15,000 links": lambda scale: (firms(860, 15_000), ("--samples", 500 * scale)),
    "63,000 links, 70% dense": lambda scale: (dense(round(300 * scale**0.5), 0.7), ()),
    "a star with 7,000 leaves": lambda scale: (star(7000 * scale), ()),
    "names of 30 letters, 10,000 firms": lambda scale: (with_long_names(firms(10_000, 50_000), 30 * scale), COUNTS),
    "15,000 links among 2,000 firms": lambda scale: (firms(2000, 15_000 * scale), ()),
    "860 firms and 15,000 links": lambda scale: (firms(860 * scale, 15_000 * scale), ()),
    "counts: 50,000 links among 30,000 firms": lambda scale: (firms(30_000, 50_000 * scale), COUNTS),
    "counts: 10,000 firms and 100,000 links": lambda scale: (firms(10_000 * scale, 100_000 * scale), COUNTS),
    "counts: the same with light tails": lambda scale: (firms(10_000 * scale, 100_000 * scale, tail=3), COUNTS),
}


def growth(only):
    for name, make in GROWING.items():
        if only in name:
            small, large = (run_on(*make(scale)) for scale in (1, 10))
            line(name, small, f"at ten times: {large}; {large.seconds / small.seconds:.1f} times as long")


def run_on(flows, options):
    with tempfile.TemporaryDirectory() as name:
        flows.to_parquet(file := Path(name, "flows.parquet"), index=False)
        return timed("run", file, "-o", Path(name, "out"), "-q", *options)


def interfaces(industries, layer_count):
    print(f"An economy of {industries} industries and {layer_count} layers:")
    with tempfile.TemporaryDirectory() as name:
        flows, out, staged = (Path(name, part) for part in ("flows.csv", "out", "staged"))
        python = f"import pandas, triads_cli.api as api; api.find_motifs(pandas.read_csv({str(flows)!r}))"
        make = ["make", "-s", "-C", ROOT, f"--old-file={sys.prefix}/.installed", f"VENV={sys.prefix}", "QUIET=1"]
        make_all = partial(timed_command, [*make, "all", f"INPUT={flows}", f"OUT={staged}"])
        commands = {
            "example": partial(timed, "example", name, "--industries", industries, "--layers", layer_count),
            "run": partial(timed, "run", flows, "-o", out, "-q"),
            "find_motifs": partial(timed_command, [sys.executable, "-c", python]),
            "make all": make_all,
            "make all again": make_all,
            "explain a layer": partial(timed, "explain", out, "--layer", "Cereals", "--triad", 9),
            "explain the aggregate": partial(timed, "explain", out, "--layer", "(all)", "--triad", 5),
            "sensitivity": partial(timed, "sensitivity", staged, "-q"),
            "plot": partial(timed, "plot", out, "--layer", "Cereals", "-o", Path(name, "figure.pdf")),
            "compare": partial(timed, "compare", out, staged, "--check"),
        }
        for command, measure in commands.items():
            line(command, measure())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sections", nargs="+", choices=("growth", "interfaces"), default=("growth", "interfaces"))
    parser.add_argument("--only", default="", help="of growth, the rows whose name holds this text")
    chosen = parser.parse_args()
    for flows in (economy(120, 4, 0)[0], firms(3000, 9000)):
        run_on(flows, ())  # compiles
    if "growth" in chosen.sections:
        growth(chosen.only)
    if "interfaces" in chosen.sections:
        interfaces(120, 12)
        interfaces(862, 187)


if __name__ == "__main__":
    main()
