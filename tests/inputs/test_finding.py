import os
import sys
from pathlib import PureWindowsPath

import pytest

from die1va_dask.errors import InputError
from die1va_dask.inputs.finding import find_files, path_order

NEEDS_LINKS = pytest.mark.skipif(sys.platform == "win32", reason="makes symbolic links")
VISIBLE = ["a.mat", "plot [1]/b.txt", "plot [1]/mänty ä/c[2].mat"]
RUN = ["plot [1]/run/.die1va-run", "plot [1]/run/tables/trees.mat"]


@pytest.fixture
def folder(tmp_path):
    for name in [*VISIBLE, ".DS_Store", ".git/d.mat", "out/zarr.json", "out/features/e.mat", *RUN]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    return tmp_path


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (["."], VISIBLE),
        (["plot [1]", "a.mat", "plot [1]/../a.mat", "*"], VISIBLE),
        (["**/*.mat"], VISIBLE[::2]),
        (["plot [[]1]/*.txt"], VISIBLE[1:2]),
        (["plot [1]/*.txt"], VISIBLE[1:2]),
        (VISIBLE[2:], VISIBLE[2:]),
    ],
)
def test_files_are_found_once_and_sorted(given, expected, folder, monkeypatch):
    monkeypatch.chdir(folder)
    assert [path.as_posix() for path in find_files(given).files] == expected
    assert find_files(folder / each for each in given).files == [folder / each for each in expected]


def test_files_come_in_one_order_on_every_system(tmp_path):
    names = ["Oak.laz", "a/z.laz", "a b.laz", "ash.laz"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_files(tmp_path).files == [tmp_path / name for name in names]
    on_windows = list(map(PureWindowsPath, names))
    assert sorted(on_windows, key=path_order) == on_windows


@pytest.mark.parametrize("pattern", [".", "*", "**/*.*"])
def test_what_windows_hides_is_not_read(pattern, folder):
    (folder / "$RECYCLE.BIN").mkdir()
    for name in ("$RECYCLE.BIN/deleted.mat", "Thumbs.db", "desktop.ini", "~$field.xlsx"):
        (folder / name).touch()
    assert find_files(folder / pattern).files == [folder / each for each in VISIBLE]


@pytest.mark.parametrize("name", ["absent.mat", "*.csv", "out"])
def test_a_path_without_files_is_an_error(name, folder):
    with pytest.raises(InputError, match="no file"):
        find_files([folder / "a.mat", folder / name])


@NEEDS_LINKS
@pytest.mark.parametrize("pattern", [".", "**", "**/*.*"])
def test_links_to_enclosing_folders_are_followed_once(pattern, folder):
    for name in ("up", "back"):
        (folder / "plot [1]" / name).symlink_to(folder)
    assert find_files(folder / pattern).files == [folder / each for each in VISIBLE]


@NEEDS_LINKS
@pytest.mark.parametrize("pattern", [".", "*", "**/*.mat"])
def test_a_broken_link_is_named(pattern, folder):
    (folder / "gone.mat").symlink_to(folder / "nowhere")
    found = find_files(folder / pattern)
    assert list(found.skipped) == [folder / "gone.mat"] and folder / "a.mat" in found.files
    assert "link" in found.skipped[folder / "gone.mat"]


@pytest.mark.parametrize("pattern", [".", "**/*.*", "*/*/*.mat", "*/**/*.mat"])
def test_a_folder_that_cannot_be_read_is_named(pattern, folder, monkeypatch):
    closed = folder / "plot [1]" / "closed"
    closed.mkdir()

    def refusing(read):  # permissions do not stop root, who may be running the tests
        def read_unless_closed(path):
            if os.fspath(path) == str(closed):
                raise PermissionError(13, "Permission denied", str(closed))
            return read(path)

        return read_unless_closed

    for name in ("scandir", "listdir"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    found = find_files(folder / pattern)
    assert found.skipped == {closed: "this folder cannot be read: Permission denied"}
    assert folder / VISIBLE[2] in found.files
