"""Today's default run beside the last release's, on other processors, and with the further analyses."""

import argparse
import os
import shutil
import sys
import tempfile
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from tests.benchmarks.measuring import line, timed_command
from tests.benchmarks.workloads import dense, firms, layers, places_of
from triads_cli.example.economy import economy
from triads_cli.kernels.jit import processor


class Bench:
    """Times commands of either version in a scratch folder, each with an output folder of its own."""

    def __init__(self, folder, released, flows):
        self.folder, self.pythons, self._numbers = folder, {"today": sys.executable, "released": released}, count()
        self.paper = flows or self.written(economy(862, 187, 0)[0])
        self.small = [self.written(economy(120, 4, 0)[0]), *map(self.written, (firms(3000, 30_000), dense(200, 0.4)))]
        for version in filter(self.pythons.get, self.pythons):
            self.compile(version)
        self._default = None

    def written(self, table):
        table.to_parquet(file := self.folder / f"{next(self._numbers)}.parquet", index=False)
        return file

    def triads(self, *arguments, version="today", **variables):
        """From the scratch folder, so that each Python finds its own package."""
        command = [self.pythons[version], "-m", "triads_cli", *arguments, "--quiet"]
        return timed_command(command, cwd=self.folder, env=os.environ | variables)

    def run(self, flows, *options, version="today", **variables):
        shutil.rmtree(self.folder / version, ignore_errors=True)
        return self.triads("run", flows, "-o", version, *options, version=version, **variables)

    def compile(self, version, **variables):
        for flows in self.small:
            self.run(flows, "--samples", 19, "--statistics", "flux,intensity", version=version, **variables)

    def default(self):
        self._default = self._default or self.run(self.paper)
        return self._default

    def beside_release(self, name, measure, mark):
        today = measure("today")
        if not self.pythons["released"]:
            line(name, today)
            return
        before = measure("released").seconds
        line(name, today, f"released {before:.1f} s: {before / today.seconds:.2f} times as fast ({mark})")


def paper(bench):
    def run(version):
        return bench.default() if version == "today" else bench.run(bench.paper, version=version)

    bench.beside_release("paper scale", run, "more than 1")
    bench.beside_release(
        "--no-calibration", lambda version: bench.run(bench.paper, "--no-calibration", version=version), "no mark"
    )


def avx2(bench):
    if "+avx512f" not in processor()[2]:
        line("compiled for AVX2", "not measured: this processor has no AVX-512 to compare with")
        return
    haswell = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}
    bench.compile("today", **haswell)
    native, narrow = bench.default(), bench.run(bench.paper, **haswell)
    line("compiled for AVX2", narrow, f"{narrow.seconds / native.seconds:.2f} times as long (most 1.4, goal 1.2)")


def aggregate(bench):
    links = pd.read_parquet(bench.paper).groupby(["source", "target"], as_index=False)["weight"].sum()
    flows = bench.written(links.assign(layer="dense"))

    def explain(version):
        for input_file, layer in ((bench.small[0], "(all)"), (flows, "dense")):  # the first compiles
            shutil.rmtree(bench.folder / version, ignore_errors=True)
            bench.triads("fit", input_file, "-o", version, version=version)
            measured = bench.triads("explain", version, "--layer", layer, "--triad", 5, version=version)
        return measured

    def intensity(version):
        return bench.run(flows, "--statistics", "flux,intensity", "--samples", 50, "--no-calibration", version=version)

    bench.beside_release("explain on the aggregate", explain, "least 4, goal 10")
    bench.beside_release("intensity, 50 samples", intensity, "least 4, goal 10")


def given(bench):
    baselines = {name: _baselines(bench, flows) for name, flows in (("small", bench.small[0]), ("paper", bench.paper))}
    for options in baselines["small"]:
        bench.run(bench.small[0], "--samples", 19, *options)  # compiles
    default = bench.default()
    for options in baselines["paper"]:
        _beside_default(f"paper scale {options[0]}", bench.run(bench.paper, *options), default)
    faostat = Path(os.environ.get("TRIADS_REAL_DATA", ""), "faostat_2010.csv.gz").resolve()
    if faostat.exists():
        reading = ("--layer-column", "item", "--source-column", "o_code", "--target-column", "d_code")
        line("FAOSTAT", default := bench.run(faostat, *reading))
        _beside_default("FAOSTAT --given-other-layers", bench.run(faostat, *reading, "--given-other-layers"), default)


def firm_layer(bench):
    flows = bench.written(firms(100_000, 1_000_000))
    counts = ("--statistics", "count")
    bench.beside_release(
        "100,000 firms, counts", lambda version: bench.run(flows, *counts, version=version), "least 1.5, goal 2.5"
    )
    line("100,000 firms, counts and money", bench.run(flows))


def firms_given(bench):
    flows = bench.written(firms(100_000, 1_000_000))
    default = bench.run(flows)
    for options in _baselines(bench, flows)[:2]:
        _beside_default(f"100,000 firms {options[0]}", bench.run(flows, *options), default, "no mark")


def tiny(bench):
    flows = bench.written(layers(2500, 8, 14))
    bench.beside_release("2,500 tiny layers", lambda version: bench.run(flows, version=version), "least 3, goal 5")


def periods(bench):
    for years in (4, 40):
        flows = pd.concat(economy(120, 10, seed)[0].assign(year=1980 + seed) for seed in range(years))
        line(f"{years} periods of 10 layers", bench.run(bench.written(flows), "--period-column", "year"))


def _baselines(bench, flows):
    places = places_of(np.unique(pd.read_parquet(flows, columns=["source", "target"]).to_numpy().astype(str)))
    return [
        ("--given-groups", bench.written(places[["node", "group"]])),
        ("--given-places", bench.written(places[["node", "latitude", "longitude"]])),
        ("--given-other-layers",),
    ]


def _beside_default(name, measured, default, mark="most 3"):
    line(name, measured, f"{measured.seconds / default.seconds:.2f} times the default run ({mark})")


SECTIONS = {
    section.__name__: section for section in (paper, avx2, aggregate, given, firm_layer, firms_given, tiny, periods)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--released", type=os.path.abspath, help="a Python that has the last release")
    parser.add_argument("--flows", type=os.path.abspath, help="Parquet; default: an economy of the paper's size")
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        bench = Bench(Path(name), chosen.released, chosen.flows)
        for section in chosen.sections:
            SECTIONS[section](bench)


if __name__ == "__main__":
    main()
