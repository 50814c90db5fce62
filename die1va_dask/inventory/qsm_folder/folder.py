"""A folder of QSM files that can be resumed and added to.

Only a file that we wrote, from the same cloud, and that nobody has changed is ever replaced.
Any other that is in the way or out of date is set aside, and the user is told.
"""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from die1va_dask.inputs.sources.interface import Measured, Piece
from die1va_dask.inventory.qsm_folder.ledger import Finished, Ledger, Table, Written
from die1va_dask.inventory.qsm_folder.names import SUFFIX, choose_stems, tree_name
from die1va_dask.store.held_files import patiently
from die1va_dask.store.outputs import (
    claim_output,
    free_name,
    holds_anything,
    locked,
    refuse_file_suffix,
    replacing,
)
from die1va_dask.tables.text import grouped

QSMS_NAME = "qsms"
ASIDE_NAME = ".earlier"  # Hidden, so that its files are not read as further trees
_LEDGER_NAME = ".die1va-qsms"
_KIND = "folder of QSMs"


class QSMText(NamedTuple):
    """What a task brings back for a tree. Workers may not see the folder."""

    text: bytes
    measures: dict[str, float]


class QSMFolder:
    def __init__(self, path: Path, stamps: Mapping[str, str], overwrite: bool) -> None:
        """`stamps` has each cloud file that was given. With `overwrite`, no other's QSMs stay."""
        self.path, self._stamps, self._overwrite = path, stamps, overwrite
        self.ledger = Ledger(path / _LEDGER_NAME)
        self.set_aside: list[str] = []
        self._owners = {self.file_of(tree): tree for tree in self.ledger.all_written()}
        self._intact: dict[str, dict[int, Written]] = defaultdict(dict)
        """The QSMs that are up to date, by source and model."""
        for tree in self.ledger.all_written():
            current = not overwrite and tree.stamp == stamps.get(tree.source)
            if current and self.file_of(tree).exists():
                self._intact[tree.source][tree.model] = tree
        self._stems = choose_stems(list(stamps), self._stems_in_use())

    def file_of(self, tree: Written) -> Path:
        return self.path / QSMS_NAME / f"{tree_name(tree.stem, tree.number)}{SUFFIX}"

    def unfinished_files(self) -> list[Path]:
        """Those that gave no tree before are among them, since they may be readable by now."""
        return [Path(source) for source in self._stamps if not self._is_finished(source)]

    def take_new(self, measured: Measured) -> None:
        self.take_piece(measured)
        failures = grouped(measured.failures, lambda failure: failure["source"])
        for source in dict.fromkeys([*(each.source for each in measured.samples), *failures]):
            self.finish(source, failures.get(source, []))

    def has_piece(self, piece: Piece) -> bool:
        return piece.model in self._intact[piece.source]

    def take_piece(self, measured: Measured) -> None:
        for model, sample in zip(measured.rows, measured.samples, strict=True):
            source = sample.source
            tree = Written(
                source=source,
                stamp=self._stamps[source],
                model=sample.model,
                stem=self._stems[source],
                number=sample.name_in_file,
                digest=_digest(model.text),
                measures=model.measures | {"point_spacing": sample.point_spacing},
            )
            self._write_qsm(tree, model.text)

    def finish(self, source: str, failures: list[dict[str, str]]) -> None:
        """Trees that the file gives no longer are out of date, unless it could not be read."""
        numbers = {tree.number for tree in self._intact[source].values()}
        causes, written = [each["cause"] for each in failures], self.ledger.written[source]
        if numbers:
            for number in written.keys() - numbers:
                self._retire(written[number])
        elif written:
            causes = [f"{cause} (its earlier QSMs stay)" for cause in causes]
        self.ledger.add(Finished(source, self._stamps[source], len(numbers), causes))

    def has_current_trees(self) -> bool:
        """Whether any of the clouds that were given has a QSM that is up to date."""
        return any(self._intact.values())

    def forget_others(self) -> None:
        """Clouds that were not given keep their QSMs, unless the folder is made anew."""
        for source in {*self.ledger.written, *self.ledger.finished} - self._stamps.keys():
            for tree in list(self.ledger.written[source].values()) if self._overwrite else ():
                self._retire(tree)
            if not self.ledger.written[source]:
                self.ledger.finished.pop(source, None)

    def write_table(self, name: str, text: bytes) -> None:
        earlier = self.ledger.tables.get(name)
        self._write(self.path / name, text, earlier.digest if earlier else None)
        self.ledger.add(Table(name, _digest(text)))

    def _stems_in_use(self) -> dict[str, str]:
        """A cloud that is no longer there may have moved, so its name is free again."""
        return {
            tree.source: tree.stem
            for tree in self.ledger.all_written()
            if tree.source in self._stamps or (not self._overwrite and Path(tree.source).exists())
        }

    def _is_finished(self, source: str) -> bool:
        finished, trees = self.ledger.finished.get(source), len(self._intact[source])
        if finished is None or finished.stamp != self._stamps[source]:
            return False
        return 0 < trees == finished.trees

    def _write_qsm(self, tree: Written, text: bytes) -> None:
        file = self.file_of(tree)
        owner = self._owners.get(file)
        replaceable = owner is not None and (owner.source == tree.source or self._overwrite)
        self._write(file, text, owner.digest if owner and replaceable else None)
        if owner is not None:
            self.ledger.written[owner.source].pop(owner.number, None)
        self._owners[file] = self._intact[tree.source][tree.model] = tree
        self.ledger.add(tree)

    def _write(self, file: Path, text: bytes, replaceable: str | None) -> None:
        """`replaceable` is the digest of what may be there."""
        found = _digest_of(file)
        if found == _digest(text):
            return
        if os.path.lexists(file) and (found is None or found != replaceable):
            self._set_aside(file)
        with replacing(file) as draft:
            draft.write_bytes(text)

    def _retire(self, tree: Written) -> None:
        file = self.file_of(tree)
        if self._owners.get(file) == tree:
            del self._owners[file]
            if self._overwrite and _digest_of(file) == tree.digest:
                patiently(file.unlink)
            elif os.path.lexists(file):
                self._set_aside(file)
        del self.ledger.written[tree.source][tree.number]

    def _set_aside(self, file: Path) -> None:
        home = free_name(self.path / ASIDE_NAME / file.relative_to(self.path))
        home.parent.mkdir(parents=True, exist_ok=True)
        patiently(file.rename, home)
        self.set_aside.append(file.name)


@contextmanager
def claimed_folder(path: Path, inputs: Iterable[Path]) -> Iterator[None]:
    """Be the only writer of a new or empty folder, or of one that we made."""
    refuse_file_suffix(path, _KIND)
    claim_output(path, _KIND, _may_be_ours, True, inputs)
    with locked(path, path):
        (path / _LEDGER_NAME).touch()
        yield


def _may_be_ours(path: Path) -> bool:
    return path.is_dir() and ((path / _LEDGER_NAME).exists() or not holds_anything(path))


def _digest(text: bytes) -> str:
    return hashlib.sha256(text).hexdigest()


def _digest_of(file: Path) -> str | None:
    """None for a link too, which writing would follow out of the folder."""
    return _digest(file.read_bytes()) if file.is_file() and not file.is_symlink() else None
