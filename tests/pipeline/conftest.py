import logging
import shutil
import subprocess

import pytest
from click.testing import CliRunner

from tests.pipeline.projects import LAYERS, write_flows
from tests.stages import motif_stages
from triads_cli import cli
from triads_cli.pipeline.runner import Runner


@pytest.fixture
def command(monkeypatch):
    """Run a command line in this process, and check its exit status."""
    monkeypatch.setattr(cli, "tune_memory", lambda: None)
    log = logging.getLogger("triads")

    def run(*arguments, status=0):
        try:
            done = CliRunner().invoke(cli.main, list(map(str, arguments)), catch_exceptions=False)
        finally:
            log.handlers = []
            log.setLevel(logging.NOTSET)
        assert done.exit_code == status, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def finished_project(tmp_path_factory):
    """A folder with `flows.csv`, `triads.toml`, and `out/` after all four stages. Never change it."""
    folder = tmp_path_factory.mktemp("finished")
    (folder / "triads.toml").write_text("samples = 39\n")
    motif_stages.fit([write_flows(folder / "flows.csv", LAYERS)], folder / "out", {"samples": 39})
    for stage in (motif_stages.sample, motif_stages.count, motif_stages.report):
        stage(folder / "out", {})
    return folder


@pytest.fixture
def project(finished_project, tmp_path, monkeypatch):
    """A copy of that folder, as the working directory."""
    monkeypatch.chdir(shutil.copytree(finished_project, tmp_path / "project"))
    return tmp_path / "project"


@pytest.fixture
def rerun(command, project):
    """Run the project's own command again, perhaps with more options or other flows."""

    def run(*options, layers=None, status=0):
        if layers:
            write_flows(project / "flows.csv", layers)
        return command("run", "flows.csv", "-o", "out", "--config", "triads.toml", *options, status=status)

    return run


@pytest.fixture
def computed(monkeypatch):
    """The stages that have had any task to do since the list was last cleared."""
    stages, run = [], Runner.run

    def noting(runner, stage, tasks, **options):
        stages.extend([stage] if tasks else [])
        return run(runner, stage, tasks, **options)

    monkeypatch.setattr(Runner, "run", noting)
    return stages


@pytest.fixture
def small_disk(tmp_path):
    """Mount a disk of so many bytes, or change its size, and return its folder."""
    disk = tmp_path / "disk"

    def mount(size):
        options = f"{'remount,' if disk.is_mount() else ''}size={size}"
        disk.mkdir(exist_ok=True)
        if (
            not shutil.which("mount")
            or subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", disk]).returncode
        ):
            pytest.skip("this user may not mount a small disk")
        return disk

    yield mount
    if disk.is_mount():
        subprocess.run(["umount", "--lazy", disk], check=True)
