"""HFS, the hybrid method for feature selection (section 2.2.6 of the thesis), and pruning."""

from collections.abc import Sequence

from die1va_dask.search.trail import TIE, Found, Score, Scored, Search, Trail, best_removal


def hfs(trail: Trail, block: Sequence[int], leaders: int, max_size: int) -> Search[Scored]:
    """Unite the best sets with the others, round after round, while the loss falls."""
    best = trail.note("start", None, (yield from trail.score((block[0],))))
    entries: list[tuple[int, ...]] = [(place,) for place in range(len(block))]
    seen = set(entries)
    while best.loss > TIE:
        unions = []
        for first, leader in enumerate(entries[:leaders]):
            for other in entries[first + 1 : len(block)]:
                union = tuple(sorted({*leader, *other}))
                if union not in seen and len(union) <= max_size:
                    seen.add(union)
                    unions.append(union)
        if not unions:
            break
        subsets = [tuple([block[place] for place in union]) for union in unions]
        losses = yield from trail.ask(Score(subsets, limit := best.loss - TIE))
        kept = sorted(
            (round(loss, 10), len(union), union, subset, loss)
            for loss, union, subset in zip(losses.tolist(), unions, subsets, strict=True)
            if loss < limit
        )
        if not kept:
            break
        entries = [entry[2] for entry in kept]
        best = trail.note("unite", None, Scored(*kept[0][3:]))
    return best


def prune(trail: Trail, current: Scored, *, noted: bool = True) -> Search[Scored]:
    """Remove the feature whose removal helps most, while the loss strictly falls."""
    while len(current.features) > 1 and current.loss > TIE:
        limit = current.loss - TIE
        feature, smaller = yield from best_removal(trail, current.features, current.features, limit)
        if smaller.loss >= limit:
            break
        current = trail.note("remove", feature, smaller) if noted else smaller
    return current


def seed_set(block: Sequence[int], leaders: int, max_size: int, pruned: bool) -> Search[Found]:
    trail = Trail()
    best = yield from hfs(trail, block, leaders, max_size)
    return Found((yield from prune(trail, best)) if pruned else best, trail)


def cut_blocks(ranking: Sequence[int], blocks: int, size: int) -> list[Sequence[int]]:
    """Consecutive blocks from the top of a ranking; smaller, and then fewer, if it is short."""
    size = max(1, min(size, len(ranking) // blocks))
    return [ranking[start : start + size] for start in range(0, len(ranking), size)][:blocks]
