"""The Makefile, the example data and the help."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.reference import flows_of, random_weights, report_of, stamps
from triads_cli.example.economy import economy

ROOT = Path(__file__).parents[1]


def make_all(status=0, **variables):
    """With this interpreter's environment, which `--old-file` keeps make from installing into."""
    venv = Path(sys.prefix)
    words = [f"{name}={value}" for name, value in {"VENV": venv, **variables}.items()]
    command = ["make", "-C", ROOT, f"--old-file={venv}/.installed", "all", *words]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done


def test_make_all_chains_the_stages_and_then_does_nothing(tmp_path):
    flows, out = tmp_path / "it's $(my) `data`; 1.csv", tmp_path / "my results"
    flows_of(wheat=random_weights(0, 20, 0.2)).to_csv(flows, index=False)
    make_all(INPUT=flows, OUT=out, CONFIG=ROOT / "configs" / "paper.toml")
    assert len(report_of(out)["motifs"]) == 2 * 2 * 13
    assert (out / "sample" / "directed").is_dir()
    before = stamps(out)
    make_all(INPUT=flows, OUT=out, CONFIG=ROOT / "configs" / "paper.toml")
    assert stamps(out) == before


def test_make_all_finishes_the_other_layers_and_then_fails(tmp_path):
    flows_of(hard=random_weights(0, 20, 0.2), easy=random_weights(0, 2, 100)).to_csv(
        tmp_path / "flows.csv", index=False
    )
    (tmp_path / "short.toml").write_text("max_steps = 1")
    make_all(status=2, INPUT=tmp_path / "flows.csv", OUT=tmp_path / "out", CONFIG=tmp_path / "short.toml")
    assert set(report_of(tmp_path / "out")["motifs"].layer) == {"easy"}


def test_make_never_runs_a_name(tmp_path):
    name = f"$(shell touch {tmp_path}/ran)"
    assert name in make_all(status=2, INPUT=name, OUT=name, CONFIG=name, JOBS=name, QUIET=name).stderr
    assert not (tmp_path / "ran").exists()


def test_example_writes_synthetic_data_and_overwrites_nothing(triads, tmp_path):
    triads("example", tmp_path, "--industries", 30, "--layers", 3)
    assert pd.read_csv(tmp_path / "flows.csv").layer.nunique() == 3
    assert "synthetic" in (tmp_path / "README.md").read_text()
    before = stamps(tmp_path)
    triads("example", tmp_path, status=2)
    assert stamps(tmp_path) == before


@pytest.mark.parametrize(("industries", "layers"), [(3, 1), (3, 187), (862, 187)])
def test_an_economy_of_any_size(industries, layers):
    flows, planted = economy(industries, layers, seed=0)
    assert flows.layer.nunique() == layers
    assert 0.6 * industries <= len({*flows.source, *flows.target}) <= industries
    assert not flows.duplicated(["layer", "source", "target"]).any()
    assert (flows.weight > 0).all()
    assert set(planted.layer) <= set(flows.layer)


def test_help_imports_no_heavy_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "triads_cli", "run", "--help"], capture_output=True
    )
    assert b"--sum-duplicates" in done.stdout
    assert b"click" in done.stderr
    assert b"numpy" not in done.stderr


def test_the_examples_in_the_manual_run(tmp_path):
    """Those that work on the example data, in the order in which a newcomer meets them."""
    (tmp_path / "data_samples").symlink_to(ROOT / "data_samples")
    text = "".join(
        (ROOT / page).read_text()
        for page in (
            "README.md",
            *(f"docs/{name}.md" for name in ("commands", "unattended", "numetris", "architecture", "study")),
        )
    )
    commands = re.findall(r"^(?:triads|cp) .*\bdemo\b.*", text, re.MULTILINE)
    commands = list(dict.fromkeys(commands))
    programs = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert len(commands) >= 10
    assert len(programs) == 3
    path = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["sh", "-ec", "\n".join(commands)], cwd=tmp_path, env=path, check=True)
    subprocess.run([sys.executable, "-c", "\n".join(programs)], cwd=tmp_path, check=True)
