"""Path lengths along the wood, from the foot of the stem to each branch's tip and base."""

from collections.abc import Iterator

import numpy as np

from die1va_dask.features.family import Need
from die1va_dask.features.shapes import compare_with_shapes, comparison_terms, shares_of
from die1va_dask.features.statistics import LEVELS, SUMMARY, divide, quotients, summarise
from die1va_dask.features.vocabulary import NO_UNIT, ORDINALS, Description, Term
from die1va_dask.qsm.measures.distributions import classify
from die1va_dask.qsm.measures.tables import Tables

NEEDS = Need.CYLINDERS

_ENDS = ("tip", "base")
_GROUPS = {"all": "all branches and the stem"} | {
    f"ord{order}": f"{nth}-order branches" for order, nth in ORDINALS.items()
}
_ACROSS_GROUPS = tuple(
    pair.split("/")
    for pair in ("mean/mean", "max/mean", "mean/max", "min/mean", "mean/min", "min/max", "max/min")
)
_CLASSES = 20


def _path(end: str) -> Term:
    return Term(f"the path length along the wood from the stem's foot to a branch's {end}", "m")


def _statistic(statistic: str, listed: Term, group: str) -> Term:
    words = SUMMARY.get(statistic, f"the {statistic} percentile")
    unit = NO_UNIT if "/" in statistic else listed.unit
    return Term(f"{words}, over {_GROUPS[group]}, of {listed.words}", unit)


def _describe_end(end: str) -> Iterator[tuple[str, Term]]:
    path, term = f"{end}_path_length", _path(end)
    relative = term.over(Term("the longest such path", "m"))
    lists = {
        path: term,
        f"{path}/{end}_height": term.over(Term(f"that {end}'s height", "m")),
        f"{path}/tree_height": term.over(Term("the tree's height", "m")),
        f"relative_{path}": relative,
    }
    for index, group in enumerate(_GROUPS):
        for name, listed in lists.items():
            subject = f"_{name}" if name == path else f"({name})"
            for statistic in SUMMARY:
                yield f"{statistic}{subject}_{group}", _statistic(statistic, listed, group)
        for name, listed in lists.items():
            for level in LEVELS.tolist():
                yield f"{level}%_{name}_{group}", _statistic(f"{level}%", listed, group)
        histogram = f"the distribution over {_GROUPS[group]} of {relative.words},"
        for name, comparison in comparison_terms(histogram):
            yield f"{path.capitalize()}_{name}_{group}", comparison
        for later in list(_GROUPS)[index + 1 :]:
            for above, below in _ACROSS_GROUPS:
                divisor = Term(f"{SUMMARY[below]} over {_GROUPS[later]}", "m")
                name = f"{above}_{group}_{path}/{below}_{later}_{path}"
                yield name, _statistic(above, term, group).over(divisor)


def descriptions() -> Iterator[Description]:
    for end in _ENDS:
        for name, term in _describe_end(end):
            yield term.named(name, f"{end}_path")
    ratio = _path("tip").over(Term("that to its base", "m"))
    for group in _GROUPS:
        for statistic in (*SUMMARY, *(f"{level}%" for level in LEVELS)):
            joint = "" if statistic in SUMMARY else "_"
            name = f"{statistic}{joint}(tip_path_length/base_path_length)_{group}"
            yield _statistic(statistic, ratio, group).named(name, "tip_base_ratio")


def _end_values(
    paths: np.ndarray, heights: np.ndarray, groups: list[np.ndarray], tree_height: float
) -> Iterator[np.ndarray]:
    summaries, counts = [], []
    for rows in groups:
        own = paths[rows]
        relative = quotients(own, own.max(initial=0))
        lists = (own, quotients(own, heights[rows]), quotients(own, tree_height), relative)
        summaries.append([summarise(each) for each in lists])
        counts.append(np.bincount(classify(relative, 1 / _CLASSES, _CLASSES), minlength=_CLASSES))
    comparisons = compare_with_shapes(shares_of(np.array(counts)))
    plain = np.array([summary[0][0] for summary in summaries])
    above, below = np.array([[list(SUMMARY).index(s) for s in pair] for pair in _ACROSS_GROUPS]).T
    for index, summary in enumerate(summaries):
        yield from (statistics for statistics, _ in summary)
        yield from (percentiles for _, percentiles in summary)
        yield comparisons[index]
        yield divide(plain[index, above], plain[index + 1 :, below]).ravel()


def values(tables: Tables) -> np.ndarray:
    skeleton, height = tables.skeleton, tables.attributes["TreeHeight"]
    tip = skeleton.path_length[skeleton.last]
    base = skeleton.path_length[skeleton.qsm.parent[skeleton.first]]
    base_height = skeleton.start_height[skeleton.first]
    base[0] = base_height[0] = 0  # So the stem drops out of quotients over either.
    attached = np.flatnonzero(~np.isnan(tip))
    groups = [attached, *(attached[skeleton.order[attached] == order] for order in ORDINALS)]
    return np.concatenate(
        [
            *_end_values(tip, skeleton.end_height[skeleton.last], groups, height),
            *_end_values(base, base_height, groups, height),
            *(part for rows in groups for part in summarise(quotients(tip[rows], base[rows]))),
        ]
    )
