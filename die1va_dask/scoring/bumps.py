"""The default's rule: ridge regression on features and on Gaussian bumps around some trees.

Each row has a lane of its own in every sum, so its margin does not depend on the other rows.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from die1va_dask.compiled import kernel
from die1va_dask.lanes import LANES, absolute, load, maximum, multiply_add, padded, splat, store

_STEPS_PER_SCORE = 10  # a landmark takes a byte per feature, which spans 12 scores either way
_ZERO = 128
_SQUARINGS = 8  # exp(-x) is taken as (1 - x / 256) ** 256
_ROOT = 0.5**_SQUARINGS
_FAINTEST = 0.92  # gives a bump of 1e-9; fainter ones would reach float32's slow, subnormal range
FAINTEST_BUMP = _FAINTEST ** (2**_SQUARINGS)
_AT_ONCE = 4  # sums that run side by side in `_weigh`

_JITTER = 1e-5  # per row: covers the rounding of sums in float32
_NONE = np.zeros(0, np.int64)


class Targets(NamedTuple):
    values: np.ndarray
    """Outputs by rows: 1 for a tree of the species, and 0 for another."""
    weights: np.ndarray
    """Of the rows, with a mean of 1."""

    @classmethod
    def partly_balanced(cls, values: np.ndarray, labels: np.ndarray, balance: float) -> "Targets":
        """With a `balance` of 0 rows weigh the same, and with 1 classes do."""
        weights = np.bincount(labels)[labels] ** -balance
        return cls(values, weights / weights.mean())


class Smoothness(NamedTuple):
    widths: tuple[float, ...]
    """Sums of the gammas. They are tried in turn, for as long as the leave-one-out error falls."""
    bump_penalty: float = 0.15
    slope_penalty: float = 0.15


@dataclass(frozen=True)
class BumpRule:
    landmarks: np.ndarray
    """The bumps' centres by features, as bytes."""
    gammas: np.ndarray
    """A bump is `exp(-gammas @ (row - centre) ** 2)`."""
    bent: np.ndarray
    """The places of the features whose absolute value is a term too."""
    weights: np.ndarray
    """Outputs by terms: the features, the bent ones, the intercept and the bumps."""

    def centres(self) -> np.ndarray:
        """The landmarks as normal scores."""
        return (self.landmarks - np.float32(_ZERO)) / _STEPS_PER_SCORE

    def margins(self, values: np.ndarray, features: np.ndarray) -> np.ndarray:
        """Outputs by rows, from normal scores in `whole_lanes`. They can overshoot 0 and 1."""
        return _margins(values, features, self.bent, self.landmarks, self.gammas, self.weights)

    def add_effects(
        self, sides: tuple[np.ndarray, ...], features: np.ndarray, pull: np.ndarray, to: np.ndarray
    ) -> None:
        """Add what each feature does for a single output, at one value rather than another.

        `sides` are those two values and their mean, where the bumps' slopes are taken. `pull`
        weighs the rows. Every array of rows is in `whole_lanes`.
        """
        rule = self.bent, self.landmarks, self.gammas, self.weights[0]
        own, other, middle = sides
        _add_effects(own, other, middle, features, *rule, pull, to)

    def judge(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows, size = values.shape
        margins = self.margins(whole_lanes(values.T), np.arange(size))[:, :rows].T.astype(float)
        if margins.shape[1] == 1:
            margins = np.column_stack([1 - margins, margins])
        return np.eye(margins.shape[1])[margins.argmax(axis=1)], margins


def whole_lanes(values: np.ndarray) -> np.ndarray:
    """Features by rows in float32, with rows of zeros added to fill the last vector."""
    filled = np.zeros((len(values), padded(values.shape[1])), np.float32)
    filled[:, : values.shape[1]] = values
    return filled


def fit_bumps(
    values: np.ndarray,
    targets: Targets,
    centres: np.ndarray,
    smoothness: Smoothness,
    bent: np.ndarray = _NONE,
    emphasis: np.ndarray | None = None,
) -> BumpRule:
    """Kernel ridge regression, linear plus Gaussian, with bumps around the rows `centres` only.

    `values` is features by rows. `emphasis` is how much each feature counts in the kernel; by
    default they count alike.
    """
    shares = np.ones(len(values)) if emphasis is None else emphasis
    shares = shares / shares.sum()
    landmarks = _as_landmarks(values[:, centres])
    roots = np.sqrt(targets.weights).astype(np.float32)
    wanted = (targets.values * roots).astype(np.float32)
    best, least = None, np.inf
    for width in smoothness.widths:
        rule = BumpRule(landmarks, (width * shares).astype(np.float32), bent, _NONE)
        terms = _terms_of(rule, values) * roots
        system = terms @ terms.T + _penalties(rule, smoothness, shares, len(roots))
        weights = np.linalg.solve(system, (terms @ wanted.T).astype(float)).T
        rule = replace(rule, weights=np.ascontiguousarray(weights, np.float32))
        if len(smoothness.widths) == 1:
            return rule
        error = _leave_one_out(system, terms, rule.weights @ terms - wanted)
        if best is not None and not error < least:
            break
        best, least = rule, error
    assert best is not None
    return best


def fit_plane(values: np.ndarray, targets: np.ndarray, penalty: float) -> BumpRule:
    """Plain ridge regression, by the smaller of its two systems. `penalty` is per feature."""
    size, rows = values.shape
    means, shares = values.mean(axis=1), targets.mean(axis=1)
    centred, wanted = values - means[:, None], (targets - shares[:, None]).T
    gram = (centred @ centred.T if size <= rows else centred.T @ centred).astype(float)
    gram[np.diag_indices_from(gram)] += penalty * size + _JITTER * rows
    if size <= rows:
        slopes = np.linalg.solve(gram, centred @ wanted.astype(np.float32)).T
    else:
        slopes = (centred @ np.linalg.solve(gram, wanted).astype(np.float32)).T
    weights = np.ascontiguousarray(np.column_stack([slopes, shares - slopes @ means]), np.float32)
    return BumpRule(np.zeros((0, size), np.uint8), np.zeros(size, np.float32), _NONE, weights)


def fit_crowding(values: np.ndarray, width: float) -> tuple[BumpRule, np.ndarray]:
    """A rule that sums a bump around every row, and what it gives each row without its own."""
    size, rows = values.shape
    weights = np.zeros((1, size + 1 + rows), np.float32)
    weights[:, size + 1 :] = 1
    rule = BumpRule(_as_landmarks(values), np.full(size, width / size, np.float32), _NONE, weights)
    bumps = _terms_of(rule, values)[size + 1 :]
    np.fill_diagonal(bumps, 0)
    return rule, bumps.sum(axis=0)


def _as_landmarks(values: np.ndarray) -> np.ndarray:
    in_steps = np.rint(values.T * _STEPS_PER_SCORE) + _ZERO
    return np.ascontiguousarray(in_steps.clip(0, 255), np.uint8)


def _terms_of(rule: BumpRule, values: np.ndarray) -> np.ndarray:
    terms = _terms(whole_lanes(values), rule.bent, rule.landmarks, rule.gammas)
    return terms[:, : values.shape[1]]


def _penalties(rule: BumpRule, smoothness: Smoothness, shares: np.ndarray, rows: int) -> np.ndarray:
    """The kernel's own norm on the bumps, plain ridge on the features, none on the intercept."""
    bumps, size = rule.landmarks.shape
    straight = size + len(rule.bent)
    penalties = np.zeros((straight + 1 + bumps,) * 2)
    centres = rule.centres().T
    overlaps = _terms_of(rule, centres)[straight + 1 :]
    penalties[straight + 1 :, straight + 1 :] = smoothness.bump_penalty * overlaps
    diagonal = np.full(len(penalties), _JITTER * (rows + bumps))
    diagonal[:straight] += smoothness.slope_penalty / np.concatenate([shares, shares[rule.bent]])
    penalties[np.diag_indices_from(penalties)] += diagonal
    return penalties


def _leave_one_out(system: np.ndarray, terms: np.ndarray, residuals: np.ndarray) -> float:
    leverage = np.einsum("tr,tr->r", np.linalg.inv(system).astype(np.float32) @ terms, terms)
    return float(np.square(residuals / np.maximum(1 - leverage, 0.01)).sum())


@kernel
def _terms(
    values: np.ndarray, bent: np.ndarray, landmarks: np.ndarray, gammas: np.ndarray
) -> np.ndarray:
    features, exponents = np.arange(len(values)), _exponents(landmarks, gammas, len(bent))
    count = len(features) + len(bent) + 1 + len(landmarks)
    tile = np.zeros((count + _AT_ONCE, LANES), np.float32)
    terms = np.empty((count, values.shape[1]), np.float32)
    for start in range(0, values.shape[1], LANES):
        _fill_tile(values, start, features, bent, exponents, gammas, tile)
        for term in range(count):
            store(terms, (term, start), load(tile, (term, 0)))
    return terms


@kernel
def _margins(
    values: np.ndarray,
    features: np.ndarray,
    bent: np.ndarray,
    landmarks: np.ndarray,
    gammas: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    exponents = _exponents(landmarks, gammas, len(bent))
    outputs, count = weights.shape
    tile = np.zeros((count + _AT_ONCE, LANES), np.float32)
    sums = np.zeros((outputs + _AT_ONCE, LANES), np.float32)
    margins = np.empty((outputs, values.shape[1]), np.float32)
    for start in range(0, values.shape[1], LANES):
        _fill_tile(values, start, features, bent, exponents, gammas, tile)
        _weigh(weights, tile, sums, 0)
        for output in range(outputs):
            store(margins, (output, start), load(sums, (output, 0)))
    return margins


@kernel
def _exponents(landmarks: np.ndarray, gammas: np.ndarray, bent: int) -> np.ndarray:
    """Weights on the terms up to the intercept that give each bump's 256th root.

    They lack a row's own squared length, which is the same for every bump.
    """
    bumps, size = landmarks.shape
    exponents = np.zeros((bumps, size + bent + 1), np.float32)
    for bump in range(bumps):
        length = 0.0
        for place in range(size):
            centre = (float(landmarks[bump, place]) - _ZERO) * (1 / _STEPS_PER_SCORE)
            exponents[bump, place] = 2 * _ROOT * gammas[place] * centre
            length += gammas[place] * centre * centre
        exponents[bump, size + bent] = 1 - _ROOT * length
    return exponents


@kernel
def _fill_tile(
    values: np.ndarray,
    start: int,
    features: np.ndarray,
    bent: np.ndarray,
    exponents: np.ndarray,
    gammas: np.ndarray,
    tile: np.ndarray,
) -> None:
    """Every term of one vector of rows."""
    length = splat(np.float32(0))
    for place in range(len(features)):
        value = load(values, (features[place], start))
        store(tile, (place, 0), value)
        length = multiply_add(value * splat(gammas[place]), value, length)
    for place in range(len(bent)):
        store(tile, (len(features) + place, 0), absolute(load(tile, (bent[place], 0))))
    first_bump = exponents.shape[1]
    store(tile, (first_bump - 1, 0), splat(np.float32(1)))
    _weigh(exponents, tile, tile, first_bump)
    length = length * splat(np.float32(_ROOT))
    for term in range(first_bump, first_bump + len(exponents)):
        bump = maximum(load(tile, (term, 0)) - length, splat(np.float32(_FAINTEST)))
        for _ in range(_SQUARINGS):
            bump = bump * bump
        store(tile, (term, 0), bump)


@kernel
def _weigh(weights: np.ndarray, tile: np.ndarray, sums: np.ndarray, first: int) -> None:
    """Write `weights @ tile` from row `first` of `sums`, which needs `_AT_ONCE` rows to spare."""
    last = len(weights) - 1
    for row in range(0, len(weights), _AT_ONCE):
        second, third, fourth = min(row + 1, last), min(row + 2, last), min(row + 3, last)
        one = two = three = four = splat(np.float32(0))
        for term in range(weights.shape[1]):
            value = load(tile, (term, 0))
            one = multiply_add(splat(weights[np.uint64(row), term]), value, one)
            two = multiply_add(splat(weights[np.uint64(second), term]), value, two)
            three = multiply_add(splat(weights[np.uint64(third), term]), value, three)
            four = multiply_add(splat(weights[np.uint64(fourth), term]), value, four)
        store(sums, (first + row, 0), one)
        store(sums, (first + row + 1, 0), two)
        store(sums, (first + row + 2, 0), three)
        store(sums, (first + row + 3, 0), four)


@kernel
def _add_effects(
    own: np.ndarray,
    other: np.ndarray,
    middle: np.ndarray,
    features: np.ndarray,
    bent: np.ndarray,
    landmarks: np.ndarray,
    gammas: np.ndarray,
    weights: np.ndarray,
    pull: np.ndarray,
    summed: np.ndarray,
) -> None:
    size, exponents = len(features), _exponents(landmarks, gammas, len(bent))
    first_bump, bumps = exponents.shape[1], len(landmarks)
    # Weights on the bumps that give each feature's pull towards the centres, and their sum.
    moments = np.zeros((size + 1, bumps), np.float32)
    for bump in range(bumps):
        moments[size, bump] = height = weights[first_bump + bump]
        for place in range(size):
            moments[place, bump] = height * exponents[bump, place] * (1 / _ROOT)
    tile = np.zeros((first_bump + bumps + _AT_ONCE, LANES), np.float32)
    sums = np.zeros((size + 1 + _AT_ONCE, LANES), np.float32)
    for start in range(0, own.shape[1], LANES):
        _fill_tile(middle, start, features, bent, exponents, gammas, tile)
        _weigh(moments, tile[first_bump:], sums, 0)
        counts, total = load(pull, (0, start)), load(sums, (size, 0))
        for place in range(size):
            at = (features[place], start)
            outwards = load(middle, at) * total * splat(np.float32(2 * gammas[place]))
            slope = splat(weights[place]) + load(sums, (place, 0)) - outwards
            change = counts * (load(own, at) - load(other, at))
            store(summed, at, multiply_add(slope, change, load(summed, at)))
        for term in range(len(bent)):
            at = (features[bent[term]], start)
            change = counts * (absolute(load(own, at)) - absolute(load(other, at)))
            store(summed, at, multiply_add(splat(weights[size + term]), change, load(summed, at)))
