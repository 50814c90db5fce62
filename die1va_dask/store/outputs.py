"""Writing results without harming what is already there.

An output is written as a hidden draft beside its place, and takes that place only once it is whole.
"""

import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from die1va_dask.errors import InputError
from die1va_dask.paths import user_path
from die1va_dask.store.held_files import patiently, remove_tree
from die1va_dask.store.schema import Schema, stored_kind

OR_OVERWRITE = "or replace it with --overwrite (in Python, overwrite=True)"

_LOCK, _OLD, _SPENT = ".die1va-lock", ".die1va-old", ".die1va-spent"
_FILE_SUFFIXES = {".csv", ".tsv", ".txt", ".gz", ".xlsx", ".xls", ".ods", ".parquet", ".json"}
_FILE_SUFFIXES |= {".html", ".mat", ".nc", ".h5", ".zip", ".pkl", ".pickle", ".joblib"}
_LITTER = re.compile(r"\.DS_Store|\._.*|Thumbs\.db|desktop\.ini")  # what file managers leave


def claim_store(
    path: Path | str, schema: Schema, overwrite: bool, inputs: Iterable[Path | str] = ()
) -> None:
    """Refuse, before any work, a store that may not or cannot be written."""
    refuse_file_suffix(path, schema.kind)

    def is_ours(target: Path) -> bool:
        kind = stored_kind(target)
        return kind == schema.kind or (kind is None and schema.resembles(target))

    if _hidden_name(target := Path(path).resolve(), "draft").exists():
        with _drafting(target, schema):  # puts back a store that a killed run had moved aside
            pass
    claim_output(path, schema.kind, is_ours, overwrite, inputs)


def claim_output(
    path: Path | str,
    kind: str,
    is_ours: Callable[[Path], bool],
    overwrite: bool,
    inputs: Iterable[Path | str] = (),
) -> None:
    """Refuse, before any work, an output that may not or cannot be written."""
    target = Path(path).resolve()
    if not target.exists():
        _refuse_unwritable(path, target)
        return
    refuse_inputs_within(Path(path), inputs)
    if not is_ours(target):
        raise InputError(f"{path} exists and is not a {kind} from die1va: choose another output")
    if not overwrite:
        raise InputError(f"{path} exists: choose another output, {OR_OVERWRITE}")


def _refuse_unwritable(path: Path | str, target: Path) -> None:
    """By trying: `os.access` knows neither Windows' permissions nor the names that it forbids."""
    folder = next((parent for parent in target.parents if parent.exists()), None)
    if folder is None:
        raise InputError(f"cannot write {path}: there is no drive {target.drive}")
    trial = folder / f".die1va-{uuid.uuid4().hex[:8]}"
    try:
        trial.mkdir()
    except OSError:
        raise InputError(
            f"cannot write {path}: {folder} is not a folder that you may write to"
        ) from None
    try:
        (trial / target.relative_to(folder)).mkdir(parents=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    finally:
        remove_tree(trial)


def holds_anything(folder: Path) -> bool:
    return not all(_LITTER.fullmatch(entry.name) for entry in folder.iterdir())


def refuse_file_suffix(path: Path | str, kind: str) -> None:
    """A new folder must not look like a file of some other format."""
    if (suffix := Path(path).suffix.lower()) in _FILE_SUFFIXES and not Path(path).is_dir():
        raise InputError(f"a {kind} is a folder, not a {suffix} file: choose another name for it")


def refuse_inputs_within(output: Path, inputs: Iterable[Path | str]) -> None:
    for source in inputs:
        if lies_within(source, output):
            raise InputError(
                f"{source} is an input of this command, and writing {output} would replace it: "
                "choose another output"
            )


def lies_within(path: Path | str, outer: Path) -> bool:
    """Whether it is `outer` or inside it, however either is spelled."""
    if not outer.exists():
        return False
    resolved = user_path(path).resolve()
    return any(place.exists() and place.samefile(outer) for place in (resolved, *resolved.parents))


class Replacement:
    """Outputs that are all written first, and then all take their places.

    Use it as a context manager. If the block raises, every old output stays. If one cannot take
    its place, as a file that is open in Excel, the others still do.
    """

    def __enter__(self) -> Self:
        self._stack = ExitStack()
        self._drafts: dict[Path, Path | None] = {}
        self._latest: Path | None = None
        return self

    def draft(self, path: Path | str, schema: Schema | None = None) -> Path:
        """Where to write the new file or, given its `schema`, the new store."""
        self._latest = target = Path(path).resolve()
        folder = self._stack.enter_context(_drafting(target, schema))
        self._drafts[target] = draft = folder / target.name
        return draft

    def remove(self, path: Path) -> None:
        """Have a file of ours go when the others take their places."""
        if path.resolve() not in self._drafts:
            self._drafts[path.absolute()] = None  # of a link, only the link goes

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        with self._stack:
            if isinstance(error, OSError) and error.errno:
                raise _unwritten(self._latest, error) from error
            if error is not None:
                return
            failures = {}
            for target, draft in self._drafts.items():
                try:
                    _take_place(draft, target)
                except OSError as failure:
                    failures[target] = failure
            for target, cause in failures.items():
                raise _unwritten(target, cause) from cause


@contextmanager
def replacing(path: Path | str, schema: Schema | None = None) -> Iterator[Path]:
    """A `Replacement` of one output. It yields the draft."""
    with Replacement() as replacement:
        yield replacement.draft(path, schema)


def discard_store(path: Path, schema: Schema) -> None:
    """Remove a store of ours in one step. A link stays, as does one with the user's files."""
    if path.is_symlink() or stored_kind(path) != schema.kind or any(schema.strangers(path)):
        return
    with _drafting(path, schema) as folder:
        patiently(path.rename, folder / _SPENT)


def keep_copy(path: Path) -> Path:
    """Save, beside it, a file or folder that is about to be replaced."""
    copy = shutil.copytree if path.is_dir() else shutil.copy2
    return Path(copy(path, free_name(path)))


@contextmanager
def locked(folder: Path, output: Path) -> Iterator[None]:
    """Be the only writer of `folder`. The lock ends with the process that holds it."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK)
    try:
        lock.acquire(timeout=1)
    except Timeout:
        raise InputError(f"another run is writing {output}") from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def hidden_folder(target: Path, purpose: str) -> Iterator[Path]:
    """A locked folder beside `target`, with what a killed run left in it. If empty, it goes."""
    folder = _hidden_name(target, purpose)
    with ExitStack() as stack:
        stack.enter_context(locked(folder, target))
        try:
            yield folder
        finally:
            stack.close()
            with suppress(OSError):
                if {entry.name for entry in folder.iterdir()} <= {_LOCK}:
                    patiently((folder / _LOCK).unlink, missing_ok=True)
                    patiently(folder.rmdir)


def _hidden_name(target: Path, purpose: str) -> Path:
    return target.parent / f".{target.name}.die1va-{purpose}"


@contextmanager
def _drafting(target: Path, schema: Schema | None) -> Iterator[Path]:
    with hidden_folder(target, "draft") as folder:
        _clear(folder, target, schema)
        try:
            yield folder
        finally:
            _clear(folder, target, schema)


def _clear(folder: Path, target: Path, schema: Schema | None) -> None:
    """Empty a draft's folder, however far its run came, losing nothing of the user's."""
    old, new = folder / _OLD, folder / target.name
    if old.exists() and not target.exists():
        patiently(old.rename, target)
    elif old.exists():
        for stranger in list(schema.strangers(old)) if schema else ():
            home = free_name(target / stranger.relative_to(old))
            home.parent.mkdir(parents=True, exist_ok=True)
            patiently(stranger.rename, home)
        patiently(old.rename, folder / _SPENT)  # half removed, it must not pass for an old store
    remove_tree(folder / _SPENT)
    if new.is_dir():
        remove_tree(new)
    else:
        patiently(new.unlink, missing_ok=True)


def free_name(path: Path) -> Path:
    while os.path.lexists(path):
        path = path.with_stem(f"{path.stem} (earlier)")
    return path


def _take_place(draft: Path | None, target: Path) -> None:
    if draft is None:
        patiently(target.unlink, missing_ok=True)
        return
    if draft.is_dir() and target.is_dir():  # a folder cannot be renamed over another
        patiently(target.rename, draft.parent / _OLD)
    patiently(draft.replace, target)


def _unwritten(path: Path | None, error: OSError) -> OSError:
    hint = " (is it open in another program?)" if isinstance(error, PermissionError) else ""
    return OSError(f"cannot write {path}: {error.strerror or error}{hint}")
