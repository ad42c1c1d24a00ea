"""The synergy commands at the paper's size, beside vectorised NumPy and beside the bare matrix products.

python -m tests.benchmarks.bench_synergy [--technologies FILE --products FILE] [--lags 0-10] [--jobs 2]
"""

import argparse
import tempfile
import time
from pathlib import Path

import joblib
import numpy as np

from tests.benchmarks.measuring import timed
from tests.synergy.reference import paper_panel
from triads_cli.example.panels import write_panels
from triads_cli.pipeline.synergy.inference import Inference
from triads_cli.pipeline.synergy.study import SynergyStudy


def write_panel(path, seed, activities):
    paper_panel(seed, path.stem[0].upper(), activities).to_parquet(path)
    return path


def measure(*arguments):
    return timed("synergy", *arguments, "--quiet")[:2]


def numpy_scan(technologies, products, samples):
    """Seconds to count the extreme samples of every motif of one product, given its null values."""
    null = np.random.default_rng(0).random((technologies, samples), np.float32)
    observed, start = null[:, 0].copy(), time.perf_counter()
    for _ in range(products):
        for first in range(technologies - 1):
            bar = observed[first] * observed[first + 1 :, None]
            np.count_nonzero(null[first] * null[first + 1 :] >= bar, axis=1)
    return (time.perf_counter() - start) / products


def matrix_product(countries, technologies, products, repeats):
    """Seconds for the float32 product that gives one null assist matrix."""
    random = np.random.default_rng(0)
    left, right = random.random((technologies, countries), np.float32), random.random((countries, products), np.float32)
    result, start = left @ right, time.perf_counter()
    for _ in range(repeats):
        np.matmul(left, right, out=result)
    return (time.perf_counter() - start) / repeats


def on_all_cores(jobs, baseline, *arguments):
    """The seconds per unit of work while every core does its share."""
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        seconds = joblib.Parallel(max(jobs, 2))(joblib.delayed(baseline)(*arguments) for _ in range(jobs))
    return np.mean(seconds) / jobs


def permutation_tests(out, jobs, alpha):
    """Seconds to read the layers and test three regions and all links at lag 0, with the workers' start."""
    codes = SynergyStudy.stored(out, {}).plan.codes
    regions = [
        {"name": str(k), "technologies": codes.technologies[k : k + 11], "products": codes.products[k : k + 100]}
        for k in range(3)
    ]
    study, start = SynergyStudy.stored(out, {"regions": regions, "alpha": alpha, "jobs": jobs}), time.perf_counter()
    inference = Inference(study.plan, study.runner, [0], keeps=False)
    inference.region_tables()
    test = inference.links()
    test.p_adjusted(0)
    return f"{time.perf_counter() - start:6.1f} s  {len(test.strongest):,} permutations of the links (most 10 s)"


def line(name, seconds, peak, comparison=""):
    print(f"{name:22} {seconds:6.1f} s  {peak:4.2f} GB  {comparison}", flush=True)


def benchmark(folder, technologies, products, lags, jobs):
    write_panels(folder, 0)  # compiles the kernels, which is not what is being timed
    small = "--technologies", folder / "technologies.csv", "--products", folder / "products.csv"
    measure("fit", *small, "-o", folder / "small")
    for stage in ("sample", "count", "scan"):
        measure(stage, folder / "small")
    inputs = ("--technologies", technologies, "--products", products, "--jobs", jobs, "-o")

    line("fit", *measure("fit", *inputs, folder / "scan"))
    plan = SynergyStudy.stored(folder / "scan", {}).plan
    sizes, samples = tuple(map(len, plan.codes)), plan.settings.samples
    seconds, peak = measure("scan", folder / "scan", "--lag", 0, "--jobs", jobs)
    slow = on_all_cores(jobs, numpy_scan, sizes[1], 20, samples) * sizes[2] * len(plan.pairs)
    line("scan --lag 0", seconds, peak, f"NumPy {slow:,.0f} s: {slow / seconds:.0f} times faster (least 30, goal 60)")

    for name, alpha in (("tests, one lag", 0.01), ("the same, to the end", 0.9999)):
        print(f"{name:22} {permutation_tests(folder / 'scan', jobs, alpha)}", flush=True)

    seconds, peak = measure("run", *inputs, folder / "run", "--lags", lags)
    bare = (
        on_all_cores(jobs, matrix_product, *sizes, 3000)
        * samples
        * len(SynergyStudy.stored(folder / "run", {}).plan.pairs)
    )
    line(
        f"run --lags {lags}", seconds, peak, f"bare products {bare:.1f} s: {seconds / bare:.2f} times as long (most 2)"
    )
    line("the same run again", *measure("run", *inputs, folder / "run", "--lags", lags))


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--technologies", type=Path)
    parser.add_argument("--products", type=Path)
    parser.add_argument("--lags", default="0-10")
    parser.add_argument("--jobs", type=int, default=2)
    chosen = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        technologies = chosen.technologies or write_panel(folder / "technologies.parquet", 0, 635)
        products = chosen.products or write_panel(folder / "products.parquet", 1, 1150)
        benchmark(folder, technologies, products, chosen.lags, chosen.jobs)


if __name__ == "__main__":
    main()
