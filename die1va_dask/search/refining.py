"""From seed sets to one voter's set: merging, then adding features one at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, repeat

import numpy as np

from die1va_dask.search.hfs import prune
from die1va_dask.search.trail import TIE, Add, Found, Rerank, Scored, Search, Trail, first_best


@dataclass(frozen=True)
class Refinement:
    min_gain: float
    candidates: int
    patience: int
    max_size: int
    batches: tuple[int, ...]
    """How far to score ahead each time; the last size repeats. It never changes the result."""


def voter_set(
    seeds: Sequence[Scored], ranking: Sequence[int], settings: Refinement
) -> Search[Found]:
    """Start from the first seed, merge the later ones into it, and refine."""
    trail = Trail()
    current = trail.note("start", None, seeds[0])
    for seed in seeds[1:]:
        united = tuple(sorted({*current.features, *seed.features}, key=ranking.index))
        if len(current.features) == len(united):
            continue
        union = yield from prune(trail, (yield from trail.score(united)), noted=False)
        price = settings.min_gain * (len(union.features) - len(current.features))
        if len(union.features) <= settings.max_size and union.loss + price < current.loss - TIE:
            current = trail.note("merge", None, union)
    while True:
        current = yield from prune(trail, current)
        better = yield from _improving_feature(trail, current, settings)
        if better is None:
            return Found(current, trail)
        current = trail.note("add", better.features[-1], better)


def _improving_feature(
    trail: Trail, current: Scored, settings: Refinement
) -> Search[Scored | None]:
    """Go down the joint ranking until enough features improve the set, and take the best."""
    limit = current.loss - settings.min_gain - TIE
    if limit <= 0 or len(current.features) >= settings.max_size:
        return None
    ranking = yield Rerank(current.features, settings.patience * settings.candidates)
    found: list[tuple[int, float]] = []
    scored, end = 0, min(settings.patience, len(ranking))
    sizes: Iterator[int] = chain(settings.batches, repeat(settings.batches[-1]))
    while scored < end and len(found) < settings.candidates:
        batch = ranking[scored : min(scored + next(sizes), end)]
        losses = yield Add(current.features, batch, limit)
        for place in np.flatnonzero(losses < limit)[: settings.candidates - len(found)].tolist():
            found.append((scored + place, float(losses[place])))
            end = min(scored + place + 1 + settings.patience, len(ranking))
        scored += len(batch)
    trail.candidates += found[-1][0] + 1 if len(found) == settings.candidates else end
    if not found:
        return None
    place, loss = found[first_best(np.array([loss for _, loss in found]))]
    return Scored((*current.features, int(ranking[place])), loss)
