import pytest

from die1va_dask.errors import InputError
from die1va_dask.qsm.finding import find_files

VISIBLE = ["a.mat", "plot [1]/b.txt", "plot [1]/mänty ä/c[2].mat"]


@pytest.fixture
def folder(tmp_path):
    for name in [*VISIBLE, ".DS_Store", ".git/d.mat", "out/zarr.json", "out/features/e.mat"]:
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
    assert [path.as_posix() for path in find_files(given)] == expected
    assert find_files(folder / each for each in given) == [folder / each for each in expected]


@pytest.mark.parametrize("name", ["absent.mat", "*.csv", "out"])
def test_a_path_without_files_is_an_error(name, folder):
    with pytest.raises(InputError, match="no file"):
        find_files([folder / "a.mat", folder / name])


@pytest.mark.parametrize("pattern", [".", "**", "**/*.*"])
def test_links_to_enclosing_folders_are_followed_once(pattern, folder):
    for name in ("up", "back"):
        (folder / "plot [1]" / name).symlink_to(folder)
    assert find_files(folder / pattern) == [folder / each for each in VISIBLE]
