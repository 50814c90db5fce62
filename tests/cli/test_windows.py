"""Where Windows differs. Most of it is acted out, so that it is tested on every system."""

import errno
import io
import os
import stat
import string
import sys
import tempfile
from pathlib import Path

import pytest

from die1va_dask import open_features
from die1va_dask.cli import main, windows
from die1va_dask.clouds.scanning.forest import write_scans
from die1va_dask.errors import InputError
from die1va_dask.qsm.simulation import simulate_forest, write_forest
from die1va_dask.store import held_files
from die1va_dask.store.table_outputs import claim_table

ONLY_WINDOWS = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows' paths")
EXTRACT = "extract", "plot/qsms", "-o", "f.zarr"


@pytest.fixture
def as_windows(monkeypatch):
    monkeypatch.setattr(windows, "on_windows", lambda: True)
    monkeypatch.delenv("PYTHONIOENCODING", raising=False)


@pytest.fixture
def plot(die1va):
    write_forest(simulate_forest(3, cylinders=60), "plot")


def refuse(monkeypatch, changes, is_refused):
    """Have these functions of `os` deny access to the paths that `is_refused` picks."""

    def refusing(change):
        def change_unless_refused(path, *args, **options):
            if is_refused(path, options.get("dir_fd")):
                raise PermissionError(errno.EACCES, "Access is denied", os.fspath(path))
            return change(path, *args, **options)

        return change_unless_refused

    monkeypatch.setattr(held_files, "_RETRY_SECONDS", (0, 0))
    for name in changes:
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))


@pytest.fixture
def scanner(die1va, monkeypatch):
    """A virus scanner: every other try to rename or remove a file in the working folder fails."""
    held, here = set(), Path.cwd()

    def is_held(path, _folder):
        if Path(path).absolute().is_relative_to(here) and Path(path).exists():
            held.symmetric_difference_update({os.fspath(path)})
        return os.fspath(path) in held

    refuse(monkeypatch, ("rename", "replace", "unlink", "rmdir"), is_held)


def test_a_store_is_written_and_replaced_under_a_virus_scanner(die1va, plot, scanner):
    die1va(*EXTRACT)
    write_forest(simulate_forest(4, cylinders=60), "plot")
    die1va(*EXTRACT)
    assert open_features("f.zarr")["features"].values.shape[0] == 4
    assert sorted(path.name for path in Path().iterdir()) == ["f.zarr", "plot"]


def test_a_run_is_replaced_under_a_virus_scanner(die1va, scanner):
    study = "evaluate", "plot/qsms", "--labels", "plot/labels.csv", "--method", "size-only"
    for trees in (20, 22):
        write_forest(simulate_forest(trees, n_species=2, cylinders=60), "plot")
        die1va(*study, "--folds", 2, "-o", "run", "--overwrite")
        assert open_features("run/features.zarr").sizes["sample"] == trees


def test_qsms_are_set_aside_and_removed_under_a_virus_scanner(die1va, scanner):
    write_scans(simulate_forest(3, cylinders=100), "plot")
    die1va("reconstruct", "plot/clouds", "-o", "out")
    kept, edited, _ = sorted(Path("plot/clouds").iterdir())
    Path("out/qsms", f"{edited.stem}.csv").write_text("edited")
    die1va("reconstruct", kept, "-o", "out", "--overwrite")
    assert [path.stem for path in Path("out/qsms").iterdir()] == [kept.stem]
    assert Path("out/.earlier/qsms", f"{edited.stem}.csv").read_text() == "edited"


def test_a_scratch_folder_that_will_not_go_stops_nothing(die1va, tmp_path, monkeypatch):
    write_scans(simulate_forest(1, cylinders=100), "plot")
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    rmdir = os.rmdir

    def rmdir_unless_scratch(path, **options):
        if Path(path).parent == scratch:
            raise OSError(errno.ENOTEMPTY, "The directory is not empty")
        rmdir(path, **options)

    monkeypatch.setattr(os, "rmdir", rmdir_unless_scratch)
    die1va("reconstruct", "plot/clouds", "-o", "out")
    assert Path("out/trees.csv").exists() and any(scratch.iterdir())


def test_a_store_of_read_only_files_is_replaced_whole(die1va, plot, monkeypatch):
    def is_read_only(path, folder):
        return not os.lstat(path, dir_fd=folder).st_mode & stat.S_IWUSR

    die1va(*EXTRACT)
    for file in filter(Path.is_file, Path("f.zarr").rglob("*")):
        file.chmod(stat.S_IREAD)
    refuse(monkeypatch, ["unlink"], is_read_only)
    write_forest(simulate_forest(4, cylinders=60), "plot")
    die1va(*EXTRACT)
    assert sorted(path.name for path in Path().iterdir()) == ["f.zarr", "plot"]


def test_a_closed_folder_is_refused_at_once_though_its_mode_allows_writing(tmp_path, monkeypatch):
    refuse(monkeypatch, ["mkdir"], lambda path, _: Path(path).parent == tmp_path)
    with pytest.raises(InputError, match="not a folder that you may write to"):
        claim_table(tmp_path / "new" / "names.csv", ["tree_id"], False)


@ONLY_WINDOWS
@pytest.mark.parametrize("name", ["oak|elm.csv", "which?/names.csv"])
def test_a_forbidden_name_is_refused_at_once(name, tmp_path):
    with pytest.raises(InputError, match="cannot write"):
        claim_table(tmp_path / name, ["tree_id"], False)
    assert not list(tmp_path.iterdir())


@ONLY_WINDOWS
def test_a_missing_drive_is_named():
    drive = next(
        f"{each}:" for each in string.ascii_uppercase[::-1] if not Path(f"{each}:/").exists()
    )
    with pytest.raises(InputError, match=f"there is no drive {drive}"):
        claim_table(Path(f"{drive}/names.csv"), ["tree_id"], False)


def test_redirected_output_keeps_every_letter(as_windows, die1va, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "cp1252"))
    monkeypatch.setattr(main, "app", lambda **_: print("Dąb, ブナ", flush=True) or sys.exit(0))
    die1va()
    assert written.getvalue().decode().strip() == "Dąb, ブナ"


@pytest.mark.parametrize("output", [("-o", "~/f.zarr"), ("--output=~/f.zarr",)])
def test_a_tilde_is_the_home_folder(output, as_windows, die1va, plot, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    die1va("extract", "plot/qsms", *output)
    assert (tmp_path / "f.zarr").is_dir() and not Path("~").exists()


@pytest.mark.parametrize(
    ("name", "hinted"), [("f" * 200, True), ("f", False)], ids=["long", "short"]
)
def test_a_path_that_may_be_too_long_is_pointed_out(
    name, hinted, as_windows, die1va, plot, monkeypatch
):
    def not_found(path, _content):
        raise FileNotFoundError(errno.ENOENT, "No such file or directory", str(path))

    monkeypatch.setattr(Path, "write_bytes", not_found)
    refused = die1va("extract", "plot/qsms", "-o", name, status=1)
    assert ("too long for Windows" in refused.err) == hinted
