"""Damage heals, other people's files stay, and permissions never get looser."""

import errno
import fcntl
import json
import shutil
import stat
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.pipeline.projects import IS_THOROUGH, LAYERS, contents, flip_bit
from tests.reference import stamps
from tests.stages import synergy_stages
from tests.synergy.reference import panel
from triads_cli.errors import TriadsError
from triads_cli.pipeline.results import ResultFolder
from triads_cli.pipeline.workspace import Workspace

OUT = Path("out")


def test_cut_and_deleted_files_are_made_anew(rerun):
    whole = contents(OUT)
    for stage in ("layers", "fit", "count", "calibration"):
        first, *_, last = sorted((OUT / stage).rglob("*.parquet"))
        first.write_bytes(first.read_bytes()[:-20])
        last.unlink()
    (OUT / "report" / "motifs.parquet").write_bytes(b"")
    (OUT / "private" / "record.json").unlink()
    for name in ("triads.json", ".triads-manifest.json"):
        (OUT / name).write_text("{")
    before = stamps(OUT)
    rerun()
    assert contents(OUT) == whole
    assert all(stamps(OUT)[name] == before[name] for name in before if "steel" in name)


@pytest.mark.parametrize(("stage", "column"), [("count", 4), ("sample", 2), ("sample", 4)])
def test_damage_inside_a_file_does_not_pass_for_a_result(command, project, stage, column):
    whole, path = contents(OUT), next((OUT / stage).rglob("steel*"))
    flip_bit(path, pq.read_metadata(path).row_group(0).column(column).data_page_offset + 300)
    shutil.rmtree(OUT / ("count" if stage == "sample" else "report"))
    assert "damaged" in command("count" if stage == "sample" else "report", OUT, status=1).stderr
    for later in ("sample", "count", "report"):
        command(later, OUT)
    assert contents(OUT) == whole


def test_damage_in_the_notes_of_a_fit_is_noticed(rerun):
    whole, path = contents(OUT), next((OUT / "fit").rglob("steel*"))
    flip_bit(path, path.read_bytes().index(b'"log_likelihood":-') + len('"log_likelihood":-') + 1)
    rerun()
    assert contents(OUT) == whole


@pytest.mark.parametrize("name", ["triads.json", "report/record.json"])
def test_no_flipped_bit_changes_a_manifest_or_a_record(project, name):
    def read():
        return Workspace.found_at(OUT).manifest(), ResultFolder(OUT, "report").stored_record()

    whole, path = read(), OUT / name
    data = path.read_bytes()
    places = {*range(0, len(data), 1 if IS_THOROUGH else 97), data.index(b'"format": ') + 10, len(data) - 40}
    for place, bit in ((place, bit) for place in places for bit in range(8)):
        flip_bit(path, place, bit)
        assert read() == whole, (place, bit)
        path.write_bytes(data)


def test_a_later_stage_mends_the_manifest_and_the_records(command, project, computed):
    whole = contents(OUT)
    for name in ("triads.json", "report/record.json", "private/record.json"):
        flip_bit(OUT / name, whole[name].index(b'"samples": 39') + 12)
    command("count", OUT)
    assert (contents(OUT), computed) == (whole, [])


def test_a_scan_outlives_damage_to_its_record(tmp_path, computed):
    out = tmp_path / "out"
    synergy_stages.fit(panel(1, "T", 5), panel(2, "P", 6), out, {"samples": 128})
    synergy_stages.scan(out, {}, lag=1)
    whole = contents(out / "scan")
    flip_bit(out / "scan/record.json", whole["record.json"].index(b'"lag": 1') + 7)
    synergy_stages.sample(out, {})
    assert contents(out / "scan") == whole


@pytest.mark.parametrize("version", [3, 99])
def test_a_newer_format_is_refused_by_name(command, rerun, version):
    (OUT / "triads.json").write_text(json.dumps(json.loads((OUT / "triads.json").read_text()) | {"format": version}))
    before = stamps(OUT)
    for done in (rerun(status=2), command("report", OUT, status=2)):
        assert f"out has format version {version}" in done.stderr
    assert stamps(OUT) == before


@pytest.mark.parametrize("name", ["report", "private", "previous"])
def test_someone_elses_folder_is_refused(command, project, name):
    Path("theirs", name).mkdir(parents=True)
    Path("theirs", name, "index.html").write_text("mine")
    assert "did not write" in command("run", "flows.csv", "-o", "theirs", status=2).stderr
    assert list(stamps(Path("theirs"))) == [f"{name}/index.html"]


def test_a_private_folder_that_a_user_made_in_format_1_loses_nothing(command, tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "stored/format1.tar.xz", tmp_path, filter="data")
    out = tmp_path / "triads"
    before = contents(shutil.copytree(out / "report", out / "private"))
    assert "is in the way" in command("report", out, status=2).stderr
    assert contents(out / "private") == before
    (out / "private").rename(tmp_path / "mine")
    (out / "private").mkdir()
    (out / "private/notes.txt").write_text("mine")
    command("report", out)
    assert {"notes.txt", "motifs.parquet"} <= contents(out / "private").keys()
    assert contents(out / "previous/report") == before


def test_a_linked_report_stays_linked_and_its_target_keeps_the_users_files(project, rerun):
    site = (OUT / "report").rename(project / "site")
    (site / "about.html").write_text("mine")
    (OUT / "report").symlink_to(site)
    for options, alpha in ((["--alpha", 0.1], 0.1), ([], 0.05)):
        rerun(*options)
        assert (OUT / "report").is_symlink()
        assert (site / "about.html").read_text() == "mine"
        assert json.loads((site / "record.json").read_text())["settings"]["alpha"] == alpha


def test_a_page_in_the_target_of_a_new_link_is_not_overwritten(project, rerun):
    shutil.rmtree(OUT / "report")
    Path("site").mkdir()
    Path("site/index.html").write_text("mine")
    (OUT / "report").symlink_to(project / "site")
    assert "is in the way" in rerun(status=2).stderr
    assert contents(Path("site")) == {"index.html": b"mine"}


def test_a_run_removes_its_own_temporary_files_and_not_those_of_a_folder_inside(rerun):
    own, others = OUT / "fit/directed/.triads-1.tmp", [OUT / f"synergy/{inner}.triads-1.tmp" for inner in ("", "fit/")]
    for path in (own, *others):
        path.parent.mkdir(exist_ok=True)
        path.touch()
    rerun()
    assert [path.exists() for path in (own, *others)] == [False, True, True]


@pytest.mark.parametrize("closed", ["folders", "files"])
def test_no_change_or_undoing_opens_what_the_user_closed(command, rerun, closed):
    def chosen():
        paths = (path for path in OUT.rglob("*") if not path.name.startswith("."))
        return {path for path in paths if path.is_dir() == (closed == "folders")}

    command("report", OUT, "--alpha", 0.1)
    for path in (tightened := chosen()):
        path.chmod(0o700 if path.is_dir() else 0o600)
    for options in (["--models", "directed", "--seed", 1], ["--alpha", 0.1], []):
        rerun(*options, layers=None if options else LAYERS | {"steel": 2 * LAYERS["steel"]})
        kept = {path for path in chosen() if path.is_relative_to(OUT / "previous")}
        assert not [path for path in chosen() & tightened | kept if stat.S_IMODE(path.stat().st_mode) & 0o077]


def test_a_closed_file_that_goes_and_comes_back_is_still_closed(rerun):
    audit = OUT / "private/audit.csv"
    audit.chmod(0o600)
    rerun("--public")
    rerun("--alpha", 0.1)
    assert not audit.stat().st_mode & 0o077


def test_report_may_be_linked_before_the_first_run_and_a_broken_link_is_named(command, project):
    Path("new").mkdir()
    Path("new/report").symlink_to("../www")
    run = ("run", "flows.csv", "-o", "new", "--config", "triads.toml")
    assert "is a link to ../www, which does not exist" in command(*run, status=2).stderr
    Path("www").mkdir()
    Path("www/about.html").write_text("mine")
    command(*run)
    assert {"about.html", "index.html"} <= {path.name for path in Path("www").iterdir()}


def test_previous_is_as_closed_as_the_folder_becomes(rerun):
    rerun("--alpha", 0.1)
    (OUT / "private").chmod(0o700)
    (OUT / "report/motifs.csv").chmod(0o640)
    rerun("--alpha", 0.1)
    modes = [stat.S_IMODE((OUT / "previous" / name).stat().st_mode) for name in ("private", "report/motifs.csv")]
    assert modes == [0o700, 0o640]


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
def test_a_disk_without_locks_takes_one_run_at_a_time(rerun, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, "no locks here")

    monkeypatch.setattr(fcntl, "flock", refuse)
    rerun()
    with Workspace(OUT, "triads").locked(), pytest.raises(TriadsError, match=r"Another run.*delete"):
        Workspace(OUT, "triads").locked().__enter__()
    rerun()
