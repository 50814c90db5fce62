"""What a folder of QSMs holds, as a file of JSON lines that only grows while a run goes on."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from die1va_dask.store.outputs import replacing


class Written(NamedTuple):
    """One tree's QSM file."""

    source: str
    stamp: str
    model: int
    stem: str
    number: str
    digest: str
    measures: dict[str, float]


class Finished(NamedTuple):
    """A cloud file whose every tree is written or has failed."""

    source: str
    stamp: str
    trees: int
    causes: list[str]


class Table(NamedTuple):
    name: str
    digest: str


Entry = Written | Finished | Table
_KINDS: dict[str, Any] = {kind.__name__: kind for kind in Entry.__args__}


class Ledger:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.written: dict[str, dict[str, Written]] = defaultdict(dict)
        """By source, and then by the tree's number."""
        self.finished: dict[str, Finished] = {}
        self.tables: dict[str, Table] = {}
        self._by_name: dict[tuple[str, str], Written] = {}
        for line in path.read_bytes().splitlines() if path.exists() else ():
            with suppress(ValueError, TypeError, KeyError):  # a kill cut it: that work is redone
                kind, *values = json.loads(line)
                self._note(_KINDS[kind](*values))

    def add(self, entry: Entry) -> None:
        self._note(entry)
        with self._path.open("a", encoding="ascii") as file:
            file.write(_as_line(entry))

    def all_written(self) -> Iterator[Written]:
        for source in sorted(self.written):
            yield from sorted(self.written[source].values(), key=lambda tree: tree.model)

    def save(self) -> None:
        """Write it anew, without the entries that were replaced or removed."""
        entries: list[Entry] = [*self.all_written(), *self.finished.values(), *self.tables.values()]
        with replacing(self._path) as draft:
            draft.write_text("".join(map(_as_line, entries)), encoding="ascii")

    def _note(self, entry: Entry) -> None:
        if isinstance(entry, Written):
            if former := self._by_name.get((entry.stem, entry.number)):  # whose file it took over
                self.written[former.source].pop(former.number, None)
            self._by_name[entry.stem, entry.number] = entry
            self.written[entry.source][entry.number] = entry
        elif isinstance(entry, Finished):
            self.finished[entry.source] = entry
        else:
            self.tables[entry.name] = entry


def _as_line(entry: Entry) -> str:
    """It starts a line of its own, since a kill may have cut the one before."""
    return "\n" + json.dumps([type(entry).__name__, *entry], default=float)
