"""The triad commands beside the cost of the random numbers, and beside NuMeTriS and igraph."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pyarrow.parquet as pq
from threadpoolctl import threadpool_limits

from tests.benchmarks.measuring import fastest, line, timed
from triads_cli.data.patterns import TRIADS
from triads_cli.example.economy import economy
from triads_cli.motifs.census import census
from triads_cli.nulls.binary import fit_binary
from triads_cli.nulls.sampling import ensemble
from triads_cli.nulls.weights import fit_weights
from triads_cli.pipeline.motifs import layers
from triads_cli.pipeline.motifs.study import Study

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
    links = SAMPLES * sum(job.layer.links for job in study.jobs)
    unit = yardstick(links)
    line("yardstick", f"{unit:.2f} s for {links:,} sampled links")
    line("run --no-calibration", plain, f"{plain.seconds / unit:.2f} yardsticks (most 5, goal 2.5)")
    full = timed("run", *reading, "-o", folder / "full")
    line("run", full, f"{full.seconds / plain.seconds:.2f} times --no-calibration (most 4, goal 2.5)")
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
    layer = min(study.layers, key=lambda layer: abs(layer.nodes - 149))
    jobs = [job for job in study.jobs if job.layer == layer]
    network, _ = layers.read(jobs[0].links, jobs[0].is_weighted)
    print(f"On the layer with {layer.nodes} nodes and {layer.links} links, in one process:")
    counting = against_igraph(python, network, folder)
    theirs = peer(python, "numetris", network, folder) if jobs[0].is_weighted else {}
    for job in jobs:

        def fit(job=job):
            multipliers = fit_binary(network, job.model).multipliers
            rates = np.array([part.rates for part in fit_weights(network, multipliers)])
            return ensemble(multipliers, rates if job.is_weighted else None, job.key())

        def measure(model, job=job):
            return [census(batch, job.statistics) for batch in model.batches(range(SAMPLES))]

        model = fit()
        whole, one = fastest(lambda: measure(fit())), fastest(lambda model=model: measure(model)) / SAMPLES
        if slow := theirs.get(job.model_name):
            line(
                f"{job.model_name}: fit and 500 samples",
                f"{whole * 1e3:.1f} ms",
                f"NuMeTriS {slow:.1f} s: {slow / whole:,.0f} times (least 1,000)",
            )
        line(
            f"{job.model_name}: one sample",
            f"{one * 1e6:.1f} us",
            f"igraph {counting * 1e3:.2f} ms: {counting / one:.0f} times (least 100)",
        )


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
    network, _ = layers.read(Study.stored(folder / "slashdot", {}).jobs[0].links, is_weighted=False)
    slow, batch = against_igraph(python, network, folder), network.batch()
    one = fastest(lambda: census(batch, ["count"]))
    line("Slashdot: one census", f"{one * 1e3:.0f} ms", f"igraph {slow:.0f} s: {slow / one:,.0f} times (least 500)")
    line("Slashdot: run --no-calibration", whole, f"{whole.seconds / slow:.2f} of igraph's one census (most 2)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flows", type=Path, help="default: a generated economy of the paper's size")
    parser.add_argument("--config", type=Path, help="says how to read the flows")
    parser.add_argument("--peers", help="a Python that has NuMeTriS and igraph")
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
            study = Study.stored(folder / "plain", {})
        if "run" in chosen.sections:
            runs(folder, reading, plain, study)
        if "stages" in chosen.sections:
            stages(folder, reading, plain)
        if "peers" in chosen.sections and chosen.peers:
            peers(folder, chosen.peers, study)
        if "start" in chosen.sections:
            start(folder, small)
        if "slashdot" in chosen.sections:
            slashdot(folder, chosen.peers)


if __name__ == "__main__":
    main()
