"""Loading a large CSV file of flows, checks included, beside the time that pyarrow takes to parse it.

python tests/benchmarks/bench_ingest.py [--rows N] [FILE]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from triads_cli.ingest.flows import read_flows
from triads_cli.ingest.spec import InputSpec

LAYERS, NODES = 187, 862
LIMIT = 4


def generated_flows(rows, shuffled):
    """Distinct links with padded codes and weights in cents, a few of them self-loops."""
    random = np.random.default_rng(0)
    cells = np.cumsum(random.integers(1, LAYERS * NODES**2 // rows + 1, rows))
    layer, source, target = np.unravel_index(random.permutation(cells) if shuffled else cells, (LAYERS, NODES, NODES))
    codes = pa.array([f"{code:05}" for code in range(NODES)])
    weight = random.lognormal(8, 2, rows).round(2)
    return pa.table(
        {"layer": codes.take(layer), "source": codes.take(source), "target": codes.take(target), "weight": weight}
    )


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def compare(label, path, repeats=3):
    """The best of a few alternating runs, so that both meet the same load on the machine."""
    runs = [
        (seconds(lambda: pyarrow.csv.read_csv(path)), seconds(lambda: read_flows([path], InputSpec())))
        for _ in range(repeats)
    ]
    parse, load = np.min(runs, axis=0)
    print(f"{label:32} pyarrow {parse:5.2f} s   read_flows {load:5.2f} s   {load / parse:4.1f} times (limit {LIMIT})")


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, help="a CSV file of layer, source, target, weight")
    parser.add_argument("--rows", type=int, default=10_000_000, help="of the generated files")
    options = parser.parse_args(arguments)
    if options.file:
        compare(options.file.name, options.file)
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "flows.csv")
        for order in ("sorted", "shuffled"):
            flows = generated_flows(options.rows, shuffled=order == "shuffled")
            pyarrow.csv.write_csv(flows, path, pyarrow.csv.WriteOptions(quoting_style="none"))
            del flows
            compare(f"{options.rows:,} rows, {order}", path)


if __name__ == "__main__":
    main()
