"""Spreading files, and then the trees of plots, over Dask's workers.

How many trees a plot holds is known only once it is read, so there are two graphs: a task for every
few files, and then a task for each tree of the plots among them. Each such task gets only its own
points. Files are drawn in rounds, whose plots fit in memory together.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import dask

from die1va_dask.inputs.sources.interface import Measured, Piece
from die1va_dask.runtime.computing import compute_each, scheduling, worker_count
from die1va_dask.runtime.events import Advanced, Planned, emit
from die1va_dask.runtime.tasks import Outcome, task
from die1va_dask.tables.text import grouped

_MOST_FILES_PER_TASK = 8
_TREE_STAGE = "tree"
# A tree's points travel once, within its task, so Dask's advice on large graphs does not apply.
_LARGE_TASKS = {"distributed.admin.large-graph-warning-threshold": "2GB"}


class Keeper(Protocol):
    """Takes results as they come, and saves them for a resumed run."""

    def take_new(self, measured: Measured) -> None:
        """Of whole files."""

    def has_piece(self, piece: Piece) -> bool:
        """Whether an earlier run measured it."""

    def take_piece(self, measured: Measured) -> None:
        """Of one tree in a plot."""

    def finish(self, source: str, failures: list[dict[str, str]]) -> None:
        """Every piece of this file has been taken, or is among the `failures`."""


@dataclass(frozen=True)
class Measuring:
    stage: str
    measure: Callable[[Sequence[Path]], Measured]
    memory_share: Callable[[Path], float]
    keeper: Keeper

    def run(self, files: Sequence[Path], total: int) -> None:
        """`total` also counts the files that are done already."""
        if not files:
            return
        emit(Planned(self.stage, total, total - len(files)))
        waiting = deque(files)
        with scheduling():
            size = min(_MOST_FILES_PER_TASK, max(1, len(files) // (4 * worker_count())))
            while waiting:
                self._measure_pieces(self._read_round(waiting, size))

    def _read_round(self, waiting: deque[Path], size: int) -> list[Piece]:
        pieces: list[Piece] = []

        def receive(chunk: tuple[Path, ...], outcome: Outcome) -> None:
            measured = outcome.result()
            self.keeper.take_new(replace(measured, pieces=[]))
            pieces.extend(measured.pieces)
            if whole := len(chunk) - len({piece.source for piece in measured.pieces}):
                emit(Advanced(self.stage, whole))

        if self.memory_share(waiting[0]) > 1:
            # Read here: coming back from a worker, so large a plot would be held twice.
            chunk = (waiting.popleft(),)
            receive(chunk, Outcome(self.measure(chunk)))
        else:
            chunks = self._chunks(waiting, size)
            compute_each(({each: task("measure", self.measure, each)} for each in chunks), receive)
        return sorted(pieces, key=lambda piece: (piece.source, piece.model))

    def _chunks(self, waiting: deque[Path], size: int) -> Iterator[tuple[Path, ...]]:
        """Takes files until the plots among them could fill the memory."""
        chunk: list[Path] = []
        round_share = chunk_share = 0.0
        while waiting and (share := self.memory_share(waiting[0])) + round_share <= 1:
            chunk.append(waiting.popleft())
            round_share, chunk_share = round_share + share, chunk_share + share
            if len(chunk) == size or chunk_share * 2 * worker_count() > 1:
                yield tuple(chunk)
                chunk, chunk_share = [], 0.0
        if chunk:
            yield tuple(chunk)

    def _measure_pieces(self, pieces: list[Piece]) -> None:
        if not pieces:
            return
        new = [piece for piece in pieces if not self.keeper.has_piece(piece)]
        emit(Planned(_TREE_STAGE, len(pieces), len(pieces) - len(new)))

        failures: dict[int, list[dict[str, str]]] = {}

        def receive(place: int, outcome: Outcome) -> None:
            measured = outcome.result()
            self.keeper.take_piece(measured)
            failures[place] = measured.failures
            emit(Advanced(_TREE_STAGE))

        graphs = ({place: task("tree", piece.measure)} for place, piece in enumerate(new))
        with dask.config.set(_LARGE_TASKS):
            compute_each(graphs, receive)
        in_order = [failure for place in sorted(failures) for failure in failures[place]]
        by_source = grouped(in_order, lambda failure: failure["source"])
        for source in dict.fromkeys(piece.source for piece in pieces):
            self.keeper.finish(source, by_source.get(source, []))
            emit(Advanced(self.stage))
