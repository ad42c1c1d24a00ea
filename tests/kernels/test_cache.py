"""The cache of compiled code: what keys it, how it heals, and what is pruned."""

import ast
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from triads_cli import cache

PACKAGE = Path(cache.__file__).parent
PROGRAM = """
import sys
import numpy as np
from triads_cli.kernels.doubling import doubled
print(doubled(np.dtype(sys.argv[1]).type(1.5)), sum(doubled.stats.cache_misses.values()))
"""
KERNEL = """
from triads_cli.kernels.factor import FACTOR
from triads_cli.kernels.jit import kernel

@kernel
def doubled(x):
    return x * FACTOR
"""


@pytest.fixture
def project(tmp_path):
    """A copy of the caching code with one small kernel, which takes a constant from another file."""
    kernels = tmp_path / "triads_cli" / "kernels"
    kernels.mkdir(parents=True)
    for name in ("__init__.py", "cache.py", "kernels/__init__.py", "kernels/jit.py"):
        shutil.copy(PACKAGE / name, kernels.parent / name)
    (kernels / "doubling.py").write_text(KERNEL)
    (kernels / "factor.py").write_text("FACTOR = 2")
    return tmp_path


def start(project, dtype="float64"):
    environment = os.environ | {"TRIADS_CACHE": str(project / "cache"), "PYTHONPATH": str(project)}
    command = [sys.executable, "-B", "-c", PROGRAM, dtype]
    return subprocess.Popen(command, cwd=project, env=environment, stdout=subprocess.PIPE, text=True)


def outcome(process):
    """The kernel's result, and whether it had to be compiled."""
    value, misses = process.communicate()[0].split()
    return float(value), misses != "0"


def test_the_cache_follows_the_kernels_and_nothing_else(project):
    assert outcome(start(project)) == (3, True)
    (project / "triads_cli" / "report.py").write_text("FACTOR = 3")
    assert outcome(start(project)) == (3, False)
    (project / "triads_cli" / "kernels" / "factor.py").write_text("FACTOR = 4")
    assert outcome(start(project)) == (6, True)


def test_damaged_files_heal(project):
    outcome(start(project))
    damages = [
        ("*.nbi", lambda data: b""),
        ("*.nbc", lambda data: data[:100]),
        ("*.nbc", lambda data: data[:900] + bytes([data[900] ^ 1]) + data[901:]),
    ]
    for pattern, damaged in damages:
        (path,) = (project / "cache").rglob(pattern)
        path.write_bytes(damaged(path.read_bytes()))
        assert outcome(start(project)) == (3, True)
    assert outcome(start(project)) == (3, False)


def test_first_runs_at_once_keep_their_signatures_apart(project):
    results = {"float64": 3, "int64": 2}
    first_runs = [(start(project, dtype), dtype) for dtype in [*results, "int64"]]
    for process, dtype in first_runs:
        assert outcome(process)[0] == results[dtype]
    # An index that two signatures share is what lets one writer's code be loaded for the other's arguments.
    assert len(list((project / "cache").rglob("*.nbi"))) == 2
    assert {dtype: outcome(start(project, dtype))[0] for dtype in results} == results


def test_only_our_own_unused_versions_are_pruned(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "cache_folder", lambda: tmp_path)

    def made(name, days):
        (tmp_path / name).mkdir()
        os.utime(tmp_path / name, (time.time() - days * 86400,) * 2)
        return tmp_path / name

    kept = {made("kernels-of-my-own", 99), made(f"kernels-0.1-{1:016x}", 1)}
    made(f"kernels-0.1-{2:016x}", 30)
    kept.add(made(f"kernels-0.1-{3:016x}", 30))
    cache.cache_version("kernels", f"0.1-{3:016x}")
    assert set(tmp_path.iterdir()) == kept
    for number in range(4, 12):
        made(f"kernels-0.1-{number:016x}", number / 2)
    cache.cache_version("kernels", f"0.1-{3:016x}")
    assert set(tmp_path.iterdir()) == kept | {tmp_path / f"kernels-0.1-{number:016x}" for number in (4, 5)}


def test_compiled_code_depends_on_its_folder_alone():
    for path in PACKAGE.rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
        imported |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
        if path.is_relative_to(PACKAGE / "kernels"):
            ours = {name for name in imported if name.startswith("triads_cli") and name != "triads_cli.cache"}
            assert all(name.startswith("triads_cli.kernels") for name in ours), path
        else:
            assert not imported & {"numba", "triads_cli.kernels.jit"}, path
