"""Expand files, folders and glob patterns into a list of files."""

import fnmatch
import os
import re
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from die1va_dask.errors import InputError
from die1va_dask.paths import user_path

RUN_MARK = ".die1va-run"
_OUTPUT_MARKS = {"zarr.json", ".zgroup", ".zarray", RUN_MARK}
# Windows hides by a flag that copies lose. Excel leaves ~$NAME beside a workbook that is open.
_HIDDEN = re.compile(
    r"\.|~\$|(\$recycle\.bin|system volume information|thumbs\.db|desktop\.ini)$", re.IGNORECASE
)


@dataclass
class Found:
    files: list[Path] = field(default_factory=list)
    """Every file once, sorted."""
    skipped: dict[Path, str] = field(default_factory=dict)
    """The paths that could not be looked into, each with the cause."""


def find_files(paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]) -> Found:
    """Folders are searched in depth, without hidden files, stores or the folders of runs."""
    search = _Search()
    files: dict[Path, Path] = {}
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        path, skipped_before = user_path(given), len(search.skipped)
        own = [file for match in search.matches(path) for file in search.files_in(match)]
        if not own:
            problem = "holds no files to read" if path.is_dir() else "matches no file or folder"
            for skipped, cause in list(search.skipped.items())[skipped_before:][:1]:
                problem += f" ({skipped}: {cause})"
            raise InputError(f"{given} {problem}")
        for file in own:
            files.setdefault(file.resolve(), file)
    causes = {path: search.skipped[path] for path in sorted(search.skipped, key=path_order)}
    return Found(sorted(files.values(), key=path_order), causes)


def path_order(path: PurePath) -> tuple[str, ...]:
    """Windows' paths would sort without case. The order of trees decides their folds."""
    return path.parts


class _Search:
    def __init__(self) -> None:
        self.skipped: dict[Path, str] = {}

    def matches(self, path: Path) -> list[Path]:
        """What exists under its literal name, such as `plot [1]`, is not taken as a pattern."""
        literal = next(filter(os.path.lexists, (path, *path.parents)), path)
        if literal == path:
            return [path]
        return [
            match
            for match in sorted(
                self._expand(literal, path.relative_to(literal).parts), key=path_order
            )
            if not any(_is_output(literal / up) for up in match.relative_to(literal).parents[:-1])
        ]

    def files_in(self, path: Path) -> Iterator[Path]:
        if os.path.isdir(path):  # noqa: PTH112  # unlike Path's, it does not raise
            paths = [folder / name for folder, names in self._walk(path) for name in names]
        else:
            paths = [path] * os.path.lexists(path)
        return filter(self._is_file, paths)

    def _is_file(self, path: Path) -> bool:
        try:
            if stat.S_ISREG(path.stat().st_mode):
                return True
            self.skipped[path] = "it is not an ordinary file"
        except FileNotFoundError:
            self.skipped[path] = "it is a link to a file or folder that is not there"
        except OSError as error:
            self.skipped[path] = str(error.strerror)
        return False

    def _expand(self, base: Path, parts: tuple[str, ...]) -> Iterator[Path]:
        """As `glob`, which hides errors, and whose `**` goes round circular links endlessly."""
        if not parts:
            yield base
            return
        if parts[0] == "**":
            matches = [folder for folder, _ in self._walk(base)]
        else:
            matches = [base / name for name in self._names(base, parts[0])]
        for match in matches:
            yield from self._expand(match, parts[1:])

    def _names(self, folder: Path, pattern: str) -> list[str]:
        try:
            names = [entry.name for entry in folder.iterdir()]
        except NotADirectoryError:
            return []
        except OSError as error:
            self._skip_folder(error)
            return []
        visible = names if pattern.startswith(".") else _visible(names)
        return fnmatch.filter(visible, pattern)

    def _walk(self, path: Path) -> Iterator[tuple[Path, list[str]]]:
        """Each visible folder once, with the names of its visible files."""
        visited = set()
        for name, folders, files in os.walk(path, onerror=self._skip_folder, followlinks=True):
            folder = Path(name)
            if folder.resolve() in visited or _OUTPUT_MARKS.intersection(files):
                folders.clear()
                continue
            visited.add(folder.resolve())
            folders[:] = _visible(folders)
            yield folder, _visible(files)

    def _skip_folder(self, error: OSError) -> None:
        if not os.path.isfile(error.filename):  # noqa: PTH113  # a pattern matches files too
            self.skipped[Path(error.filename)] = f"this folder cannot be read: {error.strerror}"


def _visible(names: list[str]) -> list[str]:
    return sorted(name for name in names if not _HIDDEN.match(name))


def _is_output(folder: Path) -> bool:
    return any(os.path.lexists(folder / mark) for mark in _OUTPUT_MARKS)
