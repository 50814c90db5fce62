from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from die1va_dask.search.hfs import cut_blocks, hfs, prune
from die1va_dask.search.refining import Refinement, voter_set
from die1va_dask.search.sequential import Sequential
from die1va_dask.search.trail import Add, Remove, Rerank, Score, Scored, Trail, drive


def run(search, loss, features=0):
    """Answer a search from `loss(frozenset)`, hiding all that a limit lets a scorer hide."""

    def answer(request):
        match request:
            case Rerank(base, count):
                return np.setdiff1d(np.arange(features), base)[:count]
            case Score(subsets):
                sets = map(frozenset, subsets)
            case Add(base, added):
                sets = (frozenset(base) | {feature} for feature in added.tolist())
            case Remove(base, removed):
                sets = (frozenset(base) - {feature} for feature in removed.tolist())
        return np.minimum([loss(each) for each in sets], request.limit)

    return drive(search, answer)


def rugged(seed):
    def loss(features):
        rng = np.random.default_rng([seed, *sorted(features)])
        return round(0.3 + 0.3 * rng.random() - 0.02 * min(len(features), 6), 2)

    return loss


def test_the_hfs_example_of_the_thesis():
    accuracy = {
        "1": 31.2, "12": 35.1, "13": 28.8, "14": 43.2, "15": 26.5, "23": 33.3, "24": 30.3,
        "25": 41.2, "1245": 52.3, "124": 48.5, "1234": 42.5, "125": 50.2, "235": 40.2,
    }  # fmt: skip
    asked = []

    def loss(features):
        asked.append("".join(map(str, sorted(features))))
        return 1 - accuracy[asked[-1]] / 100

    best = run(hfs(trail := Trail(), [1, 2, 3, 4, 5], leaders=2, max_size=20), loss)
    assert best == Scored((1, 2, 4, 5), pytest.approx(0.477))
    assert asked == list(accuracy)
    assert trail.candidates == 13


def test_pruning_needs_a_strict_fall_and_drops_the_worse_ranked():
    start = Scored((7, 3, 5), 0.3)
    assert run(prune(Trail(), start), lambda _: 0.3) == start
    assert run(prune(Trail(), start), lambda _: 0.2).features == (7, 3)


def test_short_rankings_give_smaller_or_fewer_blocks():
    assert cut_blocks(list(range(7)), 3, 30) == [[0, 1], [2, 3], [4, 5]]
    assert cut_blocks([4, 2], 5, 30) == [[4], [2]]


@given(st.integers(0, 1000), st.integers(1, 40))
def test_batch_size_never_changes_a_refinement(seed, patience):
    loss = rugged(seed)
    seeds = [Scored(features, loss(frozenset(features))) for features in ((0, 1), (5,), (8, 9))]
    results = [
        run(voter_set(seeds, list(range(60)), Refinement(0.01, 3, patience, 4, batches)), loss, 60)
        for batches in ((1,), (7,), (2, 1000))
    ]
    assert results[0] == results[1] == results[2]
    assert len(results[0].best.features) <= 4


@pytest.mark.parametrize(("gain", "expected"), [(0.01, (0,)), (0.011, (0, 1))])
def test_a_feature_must_bring_more_than_the_least_gain(gain, expected):
    losses = {frozenset({0}): 0.3, frozenset({0, 1}): 0.3 - gain}
    seeds = [Scored((0,), 0.3), Scored((1,), 0.5)]
    for start in (seeds, seeds[:1]):  # by merging, and by adding
        search = voter_set(start, [0, 1], Refinement(0.01, 3, 10, 20, (4,)))
        assert run(search, lambda s: losses.get(s, 0.5), 2).best.features == expected


def test_patience_counts_candidates_in_a_row():
    def loss(features):
        return {frozenset({0, 4}): 0.2, frozenset({0, 8}): 0.1}.get(features, 0.3)

    for patience, expected in {3: (0,), 4: (0, 8)}.items():
        search = voter_set([Scored((0,), 0.3)], [0], Refinement(0.01, 3, patience, 2, (100,)))
        assert run(search, loss, 20).best.features == expected


@given(st.integers(0, 1000))
def test_exhaustive_and_individual(seed):
    loss, free = rugged(seed), tuple(range(7))
    best = run(Sequential("exhaustive", free, size=3).search(), loss).best
    assert best.features == min(combinations(free, 3), key=lambda s: loss(frozenset(s)))
    best = run(Sequential("individual", free, size=3).search(), loss).best
    assert list(best.features) == sorted(free, key=lambda f: loss({f}))[:3]


@given(st.integers(0, 1000), st.sampled_from([(2, 1), (3, 1), (1, 2), (2, 5)]), st.integers(2, 7))
def test_plus_minus_ends_at_the_size_with_forced_features_in(seed, steps, size):
    search = Sequential("plus-minus", tuple(range(1, 8)), (0,), size, plus=steps[0], minus=steps[1])
    best, trail = run(search.search(), rugged(seed))
    assert len(best.features) == size
    assert all(0 in move.features for move in trail.moves)
    assert {"add", "remove"} <= {move.kind for move in trail.moves}


def test_stopping_rules():
    def loss(features):
        return [0, 0.4, 0.2, 0.15, 0.14, 0.14][len(features)]

    def size(strategy, **stops):
        return len(run(Sequential(strategy, tuple(range(5)), **stops).search(), loss).best.features)

    assert size("forward") == size("backward") == 4
    assert size("forward", tolerance=0.06) == size("backward", tolerance=-0.06) == 2
    assert size("backward", max_ratio=1.1) == 3
    assert size("forward", size=5) == 5
