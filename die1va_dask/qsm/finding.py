"""Expand files, folders and glob patterns into a list of files."""

import glob
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from die1va_dask.errors import InputError

_ZARR_MARKERS = {"zarr.json", ".zgroup", ".zarray"}


def find_files(paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]) -> list[Path]:
    """Every file once, sorted. Folders are searched in depth, without hidden files or stores."""
    found: dict[Path, Path] = {}
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        path = Path(given).expanduser()
        files = [file for match in _matches(path) for file in _files_in(match)]
        if not files:
            problem = "holds no files to read" if path.is_dir() else "matches no file or folder"
            raise InputError(f"{given} {problem}")
        for file in files:
            found.setdefault(file.resolve(), file)
    return sorted(found.values())


def _matches(path: Path) -> list[Path]:
    """Whatever exists under its literal name, such as `plot [1]`, is not taken as a pattern."""
    literal = next(filter(os.path.lexists, (path, *path.parents)), path)
    if literal == path:
        return [path]
    return [
        match
        for match in sorted(_expand(literal, path.relative_to(literal).parts))
        if not any(_is_store(literal / folder) for folder in match.relative_to(literal).parents)
    ]


def _expand(base: Path, parts: tuple[str, ...]) -> Iterator[Path]:
    """As a recursive `glob`, whose `**` would go round links to enclosing folders endlessly."""
    if not parts:
        yield base
        return
    if parts[0] == "**":
        matches = [folder for folder, _ in _walk(base)]
    else:
        matches = [base / name for name in glob.glob(parts[0], root_dir=base)]  # noqa: PTH207
    for match in matches:
        yield from _expand(match, parts[1:])


def _is_store(folder: Path) -> bool:
    return any((folder / marker).exists() for marker in _ZARR_MARKERS)


def _files_in(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    for folder, files in _walk(path):
        visible = (folder / each for each in sorted(files) if not each.startswith("."))
        yield from filter(Path.is_file, visible)


def _walk(path: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each visible folder once, with the names of its files."""
    visited = set()
    for name, folders, files in os.walk(path, followlinks=True):
        folder = Path(name)
        if folder.resolve() in visited or _is_store(folder):
            folders.clear()
            continue
        visited.add(folder.resolve())
        folders[:] = sorted(each for each in folders if not each.startswith("."))
        yield folder, files
