"""Dropping near-duplicate features without a features x features matrix.

Two features that correlate above 0.99 are under 8.2 degrees apart, so they fall on the same side
of nearly every random plane. Features are hashed by those sides, and only pairs that share a hash
are measured. The planes are fixed, and a pair at the very threshold is missed about once in 1e9.
"""

import heapq
from typing import NamedTuple

import numpy as np

from die1va_dask.compiled import kernel, summing_kernel
from die1va_dask.lanes import LANES, count_bits, load, multiply_add, padded, splat, total

_PLANES = 256
_TABLES = 64
_KEY_BITS = 14
_MOST_SIDES_APART = 40  # a pair at the threshold differs in 11.5 of 256, give or take 3.3


class _Index(NamedTuple):
    directions: np.ndarray  # centred features of length 1
    sides: np.ndarray  # (feature, 4) bit sets
    keys: np.ndarray  # (feature, table)
    starts: np.ndarray  # (table, key): where each bucket begins in `members`
    members: np.ndarray  # (table, feature), rising within each bucket
    reach: float  # for vectors of length 1, the squared distance is 2 - 2r


def uncorrelated(values: np.ndarray, threshold: float) -> np.ndarray:
    """A mask of the features to keep. Of those with the most partners, the first stays."""
    index = _build_index(values, threshold)
    kept = np.ones(len(values), bool)
    seen = np.full(len(values), -1, np.int32)
    found = np.empty(len(values), np.int32)
    counts = _count_partners(index, kept, seen, found)
    # Counts only fall, so a feature whose count still holds when it comes up has the most.
    heap = [(-count, feature) for feature, count in enumerate(counts.tolist()) if count]
    heapq.heapify(heap)
    visit = len(values)
    while heap:
        expected, feature = heapq.heappop(heap)
        if kept[feature]:
            visit += 1
            count = _partners(index, feature, 0, kept, seen, visit, found)
            if count == -expected:
                kept[found[:count]] = False
            elif count:
                heapq.heappush(heap, (-count, feature))
    return kept


def _build_index(values: np.ndarray, threshold: float) -> _Index:
    directions = _directions(values)
    rng = np.random.default_rng(0)
    planes = rng.standard_normal((directions.shape[1], _PLANES), dtype=np.float32)
    picks = np.argsort(rng.random((_TABLES, _PLANES)), axis=1)[:, : _KEY_BITS + 1].copy()
    above = directions @ planes > 0
    sides = np.packbits(above, axis=1).view(np.int64)
    keys, starts, members = _hash_tables(above, picks)
    return _Index(directions, sides, keys, starts, members, 2 - 2 * threshold)


@summing_kernel
def _directions(values: np.ndarray) -> np.ndarray:
    features, rows = values.shape
    directions = np.zeros((features, padded(rows)), np.float32)
    for feature in range(features):
        summed = squares = np.float32(0)
        for row in range(rows):
            summed += values[feature, row]
        mean = summed / np.float32(rows)
        for row in range(rows):
            directions[feature, row] = values[feature, row] - mean
        for row in range(directions.shape[1]):
            squares += directions[feature, row] ** 2
        scale = np.float32(1) / np.sqrt(squares)
        for row in range(directions.shape[1]):
            directions[feature, row] *= scale
    return directions


@kernel
def _hash_tables(above: np.ndarray, picks: np.ndarray) -> tuple[np.ndarray, ...]:
    features = len(above)
    keys = np.empty((features, _TABLES), np.int32)
    starts = np.zeros((_TABLES, 2**_KEY_BITS + 2), np.int32)
    members = np.empty((_TABLES, features), np.int32)
    for feature in range(features):
        for table in range(_TABLES):
            first, key = above[feature, picks[table, _KEY_BITS]], 0
            for bit in range(_KEY_BITS):  # relative to one plane, so that -x hashes as x
                key = 2 * key + (above[feature, picks[table, bit]] != first)
            keys[feature, table] = key
            starts[table, key + 2] += 1
    for table in range(_TABLES):
        for key in range(2**_KEY_BITS):
            starts[table, key + 2] += starts[table, key + 1]
        for feature in range(features):
            slot = keys[feature, table] + 1
            members[table, starts[table, slot]] = feature
            starts[table, slot] += 1
    return keys, starts, members


@kernel
def _count_partners(
    index: _Index, kept: np.ndarray, seen: np.ndarray, found: np.ndarray
) -> np.ndarray:
    counts = np.zeros(len(kept), np.int64)
    for feature in range(len(kept)):
        for slot in range(_partners(index, feature, feature + 1, kept, seen, feature, found)):
            counts[feature] += 1
            counts[found[slot]] += 1
    return counts


@kernel
def _partners(
    index: _Index,
    feature: int,
    first: int,
    kept: np.ndarray,
    seen: np.ndarray,
    visit: int,
    found: np.ndarray,
) -> int:
    """Put the feature's kept partners from `first` on into `found`, and count them."""
    directions, sides, keys, starts, members, reach = index
    count = 0
    seen[feature] = visit
    for table in range(_TABLES):
        key = keys[feature, table]
        for slot in range(starts[table, key + 1] - 1, starts[table, key] - 1, -1):
            other = members[table, slot]
            if other < first:
                break
            if seen[other] == visit or not kept[other]:
                continue
            seen[other] = visit
            apart = 0
            for word in range(_PLANES // 64):
                apart += count_bits(sides[feature, word] ^ sides[other, word])
            if _MOST_SIDES_APART < apart < _PLANES - _MOST_SIDES_APART:
                continue
            sign = splat(np.float32(-1 if apart <= _MOST_SIDES_APART else 1))
            sums, near = splat(np.float32(0)), True
            for row in range(0, directions.shape[1], LANES):
                own = load(directions, (feature, row))
                gap = multiply_add(load(directions, (other, row)), sign, own)
                sums = multiply_add(gap, gap, sums)
                if row % (4 * LANES) == LANES and total(sums) >= reach:
                    near = False
                    break
            if near and total(sums) < reach:
                found[count] = other
                count += 1
    return count
