"""What a search may ask of its driver, and the record that it keeps.

A search yields requests and is sent the answers. A loss that reaches a request's `limit` may come
back as any value from there up, which lets a scorer give up on a candidate early.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np

T = TypeVar("T")
Subset = tuple[int, ...]

TIE = 1e-10
"""Losses closer than this are equal."""


class Score(NamedTuple):
    subsets: list[Subset]
    limit: float = np.inf


class Add(NamedTuple):
    """The losses of `base` with each of the features."""

    base: Subset
    features: np.ndarray
    limit: float = np.inf


class Remove(NamedTuple):
    """The losses of `base` without each of the features."""

    base: Subset
    features: np.ndarray
    limit: float = np.inf


class Rerank(NamedTuple):
    """Up to `most` unused features, by what they add to the joint Fisher score of `base`."""

    base: Subset
    most: int


Request = Score | Add | Remove | Rerank
Search = Generator[Request, np.ndarray, T]


class Scored(NamedTuple):
    features: Subset
    """The better-ranked first."""
    loss: float


class Move(NamedTuple):
    kind: str
    feature: int | None
    features: Subset
    loss: float


@dataclass
class Trail:
    moves: list[Move] = field(default_factory=list)
    candidates: int = 0
    """How many losses the search has read. Scoring ahead in batches does not count."""
    ending: str = ""

    def ask(self, request: Score | Add | Remove) -> Search[np.ndarray]:
        losses = yield request
        self.candidates += len(losses)
        return losses

    def score(self, features: Subset) -> Search[Scored]:
        losses = yield from self.ask(Score([features]))
        return Scored(features, float(losses[0]))

    def note(self, kind: str, feature: int | None, reached: Scored) -> Scored:
        self.moves.append(Move(kind, feature, *reached))
        return reached


class Found(NamedTuple):
    best: Scored
    trail: Trail


def drive(search: Search[T], answer: Callable[[Any], np.ndarray]) -> T:
    """Send a search the answer to each of its requests, and give what it returns."""
    reply: Any = None
    while True:
        try:
            request = search.send(reply)
        except StopIteration as stop:
            return stop.value
        reply = answer(request)


def first_best(losses: np.ndarray) -> int:
    return int(np.argmax(losses <= losses.min() + TIE))


def best_addition(trail: Trail, base: Subset, features: np.ndarray) -> Search[tuple[int, Scored]]:
    losses = yield from trail.ask(Add(base, features))
    feature = int(features[place := first_best(losses)])
    return feature, Scored((*base, feature), float(losses[place]))


def best_removal(
    trail: Trail, base: Subset, features: Subset, limit: float = np.inf
) -> Search[tuple[int, Scored]]:
    """Of equal removals the last feature goes, so the better-ranked stay."""
    losses = yield from trail.ask(Remove(base, np.array(features[::-1]), limit))
    feature = features[-1 - (place := first_best(losses))]
    return feature, Scored(tuple(f for f in base if f != feature), float(losses[place]))
