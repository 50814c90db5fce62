"""The classic wrapper searches: forward, backward, floating, plus-minus, individual, exhaustive."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice
from typing import Literal

import numpy as np

from die1va_dask.errors import InputError
from die1va_dask.search.trail import (
    TIE,
    Add,
    Found,
    Score,
    Scored,
    Search,
    Subset,
    Trail,
    best_addition,
    best_removal,
    first_best,
)

Strategy = Literal["forward", "backward", "floating", "plus-minus", "individual", "exhaustive"]

_SUBSETS_AT_ONCE = 2048


@dataclass(frozen=True)
class Sequential:
    """With a `size` the search goes there, unless `tolerance` or `max_ratio` stops it first."""

    strategy: Strategy
    free: Subset
    forced: Subset = ()
    size: int | None = None
    tolerance: float | None = None
    """The fall in loss that a step must bring, either way. A negative one allows a rise."""
    max_ratio: float | None = None
    """Going backward, the loss may not exceed this times that of all features."""
    plus: int = 2
    minus: int = 1
    share: float = 0.0
    """Adds this share of the loss without the feature to the tolerance."""

    @property
    def shrinks(self) -> bool:
        return self.strategy == "backward" or (
            self.strategy == "plus-minus" and self.plus < self.minus
        )

    def search(self) -> Search[Found]:
        trail = Trail(ending="reached the size")
        if self.shrinks:
            best = yield from self._shrink(trail)
        elif self.strategy == "individual":
            best = yield from self._individual(trail)
        elif self.strategy == "exhaustive":
            best = yield from self._exhaustive(trail)
        else:
            best = yield from self._grow(trail)
        return Found(best, trail)

    def refuse_beyond(self, most: int) -> None:
        if self.strategy != "exhaustive":
            return
        free, counts = len(self.free), self._counts()
        count = 2**free - (not self.forced) if self.size is None else math.comb(free, counts[0])
        if count > most:
            shown = f"{count:,}" if count < 10**18 else f"about 10^{math.log10(count):.0f}"
            raise InputError(
                f"an exhaustive search would score {shown} subsets, and the limit is {most:,}: "
                "lower n_features, filter first, or choose another strategy"
            )

    def _pays(self, without: Scored, including: Scored) -> bool:
        """Whether the features that one set has beyond the other earn their place."""
        # If a removal may cost 0.02, a tolerance of -0.02, then a feature must gain 0.02 to stay.
        price = (self.tolerance or 0.0) * (-1 if self.shrinks else 1)
        bar = (1 - self.share) * without.loss - price - TIE
        return not without.features or including.loss < bar

    @property
    def _stops_itself(self) -> bool:
        return self.tolerance is not None or (self.size is None and self.max_ratio is None)

    @cached_property
    def _is_free(self) -> np.ndarray:
        return np.bincount(self.free, minlength=max(self.forced, default=0) + 1) > 0

    def _start(self, trail: Trail, features: Subset) -> Search[Scored]:
        if not features:
            return Scored((), np.inf)
        return trail.note("start", None, (yield from trail.score(features)))

    def _add(self, trail: Trail, current: Scored) -> Search[tuple[int, Scored]]:
        unused = self._is_free.copy()
        unused[list(current.features)] = False
        return best_addition(trail, current.features, np.flatnonzero(unused))

    def _remove(
        self, trail: Trail, current: Scored, spare: int | None = None
    ) -> Search[tuple[int, Scored]]:
        loose = tuple(sorted(set(current.features) - {*self.forced, spare}))
        return best_removal(trail, current.features, loose)

    def _grow(self, trail: Trail) -> Search[Scored]:
        everything = len(self.free) + len(self.forced)
        current = yield from self._start(trail, self.forced)
        best = {len(current.features): current}
        while (size := len(current.features)) < (self.size or everything):
            feature, larger = yield from self._add(trail, current)
            if self._stops_itself and not self._pays(current, larger):
                trail.ending = "no feature lowered the loss by more than the tolerance"
                break
            current = trail.note("add", feature, larger)
            if self.strategy == "plus-minus":
                current = yield from self._plus_minus(trail, current, size)
            if current.loss < best.get(len(current.features), Scored((), np.inf)).loss - TIE:
                best[len(current.features)] = current
            while self.strategy == "floating" and len(current.features) > len(self.forced) + 2:
                dropped, smaller = yield from self._remove(trail, current, spare=feature)
                if smaller.loss >= min(current.loss, best[len(smaller.features)].loss) - TIE:
                    break
                current = best[len(smaller.features)] = trail.note("remove", dropped, smaller)
        return best[len(current.features)]

    def _plus_minus(self, trail: Trail, current: Scored, start: int) -> Search[Scored]:
        """Finish a round that began at size `start` and has made its first move."""
        everything, least = len(self.free) + len(self.forced), max(1, len(self.forced))
        if self.plus > self.minus:
            goal = min(start + self.plus - self.minus, self.size or everything)
            turn = min(goal + self.minus, everything)
        else:
            goal = max(start + self.plus - self.minus, self.size or least)
            turn = max(goal - self.plus, least)
        for size in (turn, goal):
            while len(current.features) != size:
                adding = len(current.features) < size
                feature, moved = yield from (self._add if adding else self._remove)(trail, current)
                current = trail.note("add" if adding else "remove", feature, moved)
        return current

    def _shrink(self, trail: Trail) -> Search[Scored]:
        current = yield from self._start(trail, tuple(sorted(self.free + self.forced)))
        ceiling = np.inf if self.max_ratio is None else self.max_ratio * current.loss + TIE
        while (size := len(current.features)) > (self.size or max(1, len(self.forced))):
            feature, smaller = yield from self._remove(trail, current)
            kept_moves = len(trail.moves)
            trail.note("remove", feature, smaller)
            if self.strategy == "plus-minus":
                smaller = yield from self._plus_minus(trail, smaller, size)
            if smaller.loss > ceiling or (self._stops_itself and self._pays(smaller, current)):
                del trail.moves[kept_moves:]
                trail.ending = "going on would leave the loss higher than is allowed"
                break
            current = smaller
        return current

    def _individual(self, trail: Trail) -> Search[Scored]:
        """The features that are best on their own, beside any forced ones."""
        current = yield from self._start(trail, self.forced)
        losses = yield from trail.ask(Add(self.forced, np.array(self.free, dtype=int)))
        order = np.array(self.free)[np.argsort(losses.round(10), kind="stable")].tolist()
        for feature in order[: self._counts()[-1]]:
            larger = yield from trail.score((*current.features, feature))
            if self._stops_itself and not self._pays(current, larger):
                trail.ending = "the next feature did not lower the loss by more than the tolerance"
                break
            current = trail.note("add", feature, larger)
        return current

    def _counts(self) -> range:
        """How many free features a result may hold."""
        if self.size is None:
            return range(not self.forced, len(self.free) + 1)
        return range(self.size - len(self.forced), self.size - len(self.forced) + 1)

    def _exhaustive(self, trail: Trail) -> Search[Scored]:
        best = Scored((), np.inf)
        for count in self._counts():
            subsets = ((*self.forced, *picked) for picked in combinations(self.free, count))
            while batch := list(islice(subsets, _SUBSETS_AT_ONCE)):
                losses = yield from trail.ask(Score(batch, limit := best.loss - TIE))
                if losses[place := first_best(losses)] < limit:
                    best = trail.note("replace", None, Scored(batch[place], float(losses[place])))
        trail.ending = "scored every subset"
        return best
