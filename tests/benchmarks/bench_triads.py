"""The triad commands beside the cost of the random numbers, and beside NuMeTriS, igraph and graph-tool."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pyarrow.parquet as pq
from threadpoolctl import threadpool_limits

from tests.benchmarks.measuring import fastest, line, timed
from triads_cli.data.patterns import TRIADS
from triads_cli.example.economy import economy
from triads_cli.motifs.census import census
from triads_cli.motifs.counts import count_chain
from triads_cli.nulls.fitted import fit_model
from triads_cli.pipeline.motifs.layers import read_links
from triads_cli.pipeline.motifs.study import MotifStudy

SAMPLES = 500
SECTIONS = ("run", "stages", "peers", "start", "slashdot")


def yardstick(links):
    """One uniform and one exponential for each link, on one core, into a buffer that stays in the cache."""
    rng, buffer = np.random.default_rng(0), np.empty(1 << 16)
    start = time.perf_counter()
    for _ in range(rounds := min(links // len(buffer) + 1, 10_000)):
        rng.random(out=buffer)
        rng.standard_exponential(out=buffer)
    return (time.perf_counter() - start) * links / (rounds * len(buffer))


def runs(folder, reading, plain, study):
    links = SAMPLES * sum(plan.layer.links * len(plan.models) for plan in study.plans)
    unit = yardstick(links)
    line("yardstick", f"{unit:.2f} s for {links:,} sampled links")
    line("run --no-calibration", plain, f"{plain.seconds / unit:.2f} yardsticks (most 3.5)")
    full = timed("run", *reading, "-o", folder / "full")
    line("run", full, f"{full.seconds / unit:.2f} yardsticks (most 5, goal 4)")
    line("the same run again", timed("run", *reading, "-o", folder / "full"))
    line("report alone", timed("report", folder / "full", "--alpha", 0.04, "-q"))
    line("index.html", f"{(folder / 'full/report/index.html').stat().st_size / 1e6:.1f} MB")
    line(
        "run --no-calibration --samples 2000",
        timed("run", *reading, "-o", folder / "more", "--no-calibration", "--samples", 2000),
    )


def stages(folder, reading, plain):
    out = folder / "staged"
    done = {"fit": timed("fit", *reading, "-o", out, "--no-calibration")}
    done |= {stage: timed(stage, out, "-q") for stage in ("sample", "count", "report")}
    for stage, measured in done.items():
        line(stage, measured)
    files, total = list(out.glob("sample/*/*.parquet")), sum(measured.seconds for measured in done.values())
    size, links = sum(file.stat().st_size for file in files), sum(pq.read_metadata(file).num_rows for file in files)
    comparison = f"{total / plain.seconds:.2f} times run (most 2.5); {size / links:.2f} bytes a link (most 7)"
    line("four stages", f"{total:.2f} s", comparison)
    line("writing as many zeros", f"{bare_write(folder, size):.2f} s")


def bare_write(folder, size):
    """What the system takes for these bytes, from as many writers as there are cores."""

    def write(writer):
        with (folder / f"zeros-{writer}").open("wb") as file:
            for _ in range(size // writers // len(zeros)):
                file.write(zeros)

    writers, zeros, start = joblib.cpu_count(), bytes(1 << 22), time.perf_counter()
    with ThreadPoolExecutor(writers) as pool:
        list(pool.map(write, range(writers)))
    return time.perf_counter() - start


def peer(python, name, network, folder):
    arrays = {"nodes": network.nodes, "source": network.source, "target": network.target, "weight": network.weight}
    np.savez(folder / "network.npz", codes=[triad.code for triad in TRIADS], **arrays)
    command = [python, Path(__file__).with_name("peers.py"), name, folder / "network.npz"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout.splitlines()[-1])


def against_igraph(python, network, folder):
    """Its seconds for one census, once its counts have been found equal to ours."""
    theirs = peer(python, "igraph", network, folder)
    assert census(network.batch(), ["count"])[0, 0].tolist() == list(theirs["census"].values())
    return theirs["seconds"]


def peers(folder, python, study):
    """On the layer closest to the paper's median."""
    plan = min(study.plans, key=lambda plan: abs(plan.layer.nodes - 149))
    layer, network = plan.layer, read_links(plan).network
    print(f"On the layer with {layer.nodes} nodes and {layer.links} links, in one process:")
    counting = against_igraph(python, network, folder)
    theirs = peer(python, "numetris", network, folder) if plan.uses_weights else {}
    for job in plan.models:

        def fit(job=job):
            return fit_model(network, job.model).ensemble(job.random_key())

        def measure(model):
            return [census(batch, plan.statistics) for batch in model.batches(range(SAMPLES))]

        model = fit()
        whole, one = fastest(lambda: measure(fit())), fastest(lambda model=model: measure(model)) / SAMPLES
        if slow := theirs.get(job.name):
            line(
                f"{job.name}: fit and 500 samples",
                f"{whole * 1e3:.1f} ms",
                f"NuMeTriS {slow:.1f} s: {slow / whole:,.0f} times (least 1,000)",
            )
        line(
            f"{job.name}: one sample",
            f"{one * 1e6:.1f} us",
            f"igraph {counting * 1e3:.2f} ms: {counting / one:.0f} times (least 100)",
        )


def against_graph_tool(folder, python, study):
    """The count test's chain, on a layer of median size and on a large one."""
    if subprocess.run([python, "-c", "import graph_tool"], capture_output=True, check=False).returncode:
        print("graph-tool is not installed. Name a Python that has it with GRAPH_TOOL=.")
        return
    by_size = sorted(study.plans, key=lambda plan: plan.layer.links)
    for plan in (by_size[len(by_size) // 2], by_size[len(by_size) * 9 // 10]):
        network, directed = read_links(plan).network, plan.models[0]
        slow = peer(python, "graph-tool", network, folder)
        one = fastest(partial(count_chain, network, directed.model, directed.random_key(), SAMPLES), 5) / SAMPLES
        comparison = f"graph-tool {slow * 1e3:.1f} ms: {slow / one:,.0f} times"
        line(f"{network.links:,} links: one step of the chain", f"{one * 1e6:.1f} us", comparison)


def start(folder, small):
    line("--help", f"{fastest(lambda: timed('--help'), 5):.2f} s")
    fresh = {**os.environ, "TRIADS_CACHE": str(folder / "cache")}
    for name in ("first", "second"):
        line(f"{name} run on a small file", timed("run", small, "-o", folder / name, "-q", env=fresh))


def slashdot(folder, python):
    """If TRIADS_REAL_DATA names a folder that has it."""
    file = Path(os.environ.get("TRIADS_REAL_DATA", ""), "slashdot_2009.txt.gz")
    if not python or not file.exists():
        return
    reading = ("--no-header", "--source-column", 1, "--target-column", 2, "--no-calibration", "-q")
    whole = timed("run", file, "-o", folder / "slashdot", *reading)
    network = read_links(MotifStudy.stored(folder / "slashdot", {}).plans[0]).network
    slow, batch = against_igraph(python, network, folder), network.batch()
    one = fastest(lambda: census(batch, ["count"]))
    line("Slashdot: one census", f"{one * 1e3:.0f} ms", f"igraph {slow:.0f} s: {slow / one:,.0f} times (least 500)")
    line("Slashdot: run --no-calibration", whole, f"{whole.seconds / slow:.2f} of igraph's one census (most 2)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flows", type=Path, help="default: a generated economy of the paper's size")
    parser.add_argument("--config", type=Path, help="says how to read the flows")
    parser.add_argument("--peers", help="a Python that has NuMeTriS and igraph")
    parser.add_argument("--graph-tool", default="python3", help="a Python that may have graph-tool")
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=SECTIONS)
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, threadpool_limits(1):
        folder = Path(name)
        small = folder / "small.parquet"
        economy(120, 4, 0)[0].to_parquet(small)
        timed("run", small, "-o", folder / "warm", "-q")  # compiles
        if {"run", "stages", "peers"} & set(chosen.sections):
            flows = chosen.flows or folder / "flows.parquet"
            if not chosen.flows:
                economy(862, 187, 0)[0].to_parquet(flows)
            reading = (flows, "-q", "--samples", SAMPLES, *(("--config", chosen.config) if chosen.config else ()))
            plain = timed("run", *reading, "-o", folder / "plain", "--no-calibration")
            study = MotifStudy.stored(folder / "plain", {})
        if "run" in chosen.sections:
            runs(folder, reading, plain, study)
        if "stages" in chosen.sections:
            stages(folder, reading, plain)
        if "peers" in chosen.sections and chosen.peers:
            peers(folder, chosen.peers, study)
            against_graph_tool(folder, chosen.graph_tool, study)
        if "start" in chosen.sections:
            start(folder, small)
        if "slashdot" in chosen.sections:
            slashdot(folder, chosen.peers)


if __name__ == "__main__":
    main()
