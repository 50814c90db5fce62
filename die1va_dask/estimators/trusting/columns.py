"""Fitting the `Proportions` among a user's own columns, whose units nothing else can check."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from die1va_dask.features.catalogue import families_of
from die1va_dask.features.fields import FIELD
from die1va_dask.models.trust.proportions import Proportions

_MOST_FEATURES = 64
_WIDE_AS_THE_CATALOGUE = 1000
_FEWEST_TREES = 10
_MOSTLY = 0.9
_SHRINKAGE = 0.002  # of each feature's variance, and more with few trees
_LEAST_VARIANCE = 1e-4

Recipe = tuple[str, ...]
"""One column, or a numerator and a denominator."""


class Makeup(NamedTuple):
    """For each feature that a model reads."""

    computed: np.ndarray
    """Whether it is the catalogue's, and so has a known unit."""
    recipes: list[Recipe]
    """The user's columns that it is made of, if it has a name and is not `computed`."""

    def one_per_column(self, raw: np.ndarray) -> np.ndarray:
        """A mask without the ratios that only repeat the zeros of their numerator."""
        mask, taken = np.ones(len(self.recipes), bool), set()
        for place in np.argsort(np.isnan(raw).sum(axis=0), kind="stable").tolist():
            if numerator := self.recipes[place][:1]:
                mask[place] = numerator not in taken
                taken.add(numerator)
        return mask


def makeup_of(offered: np.ndarray | None, columns: np.ndarray, from_files: bool) -> Makeup:
    """A table of TreeQSM's own measures has some of the catalogue's names, but in whatever unit."""
    computed = np.zeros(len(columns), bool)
    if offered is None:
        return Makeup(computed, [()] * len(columns))
    names, known = offered[columns], set(offered)
    if from_files or len(offered) >= _WIDE_AS_THE_CATALOGUE:
        computed = ~np.isin(families_of(names), ["", FIELD])
    pairs = zip(names, computed, strict=True)
    return Makeup(computed, [() if ours else _recipe(name, known) for name, ours in pairs])


def fit_proportions(
    raw: np.ndarray, labels: np.ndarray, order: np.ndarray, makeup: Makeup
) -> Proportions | None:
    """`raw` holds the features that the model reads, and `order` ranks them by importance."""
    positive = (raw > 0) & (raw < np.inf)
    enough = positive.sum(axis=0) >= _FEWEST_TREES
    fit = enough & ((raw < 0).sum(axis=0) == 0) & ((raw == 1).sum(axis=0) < positive.sum(axis=0))
    order = order[fit[order]]
    recipes = {place: makeup.recipes[place] for place in order.tolist() if makeup.recipes[place]}
    whole = positive.mean(axis=0) >= _MOSTLY
    places = _independent(recipes, whole)
    if not places:
        return None
    columns = list(dict.fromkeys(column for place in places for column in recipes[place]))
    # The catalogue's features have known units, but tell what to expect of the others.
    places += order[(makeup.computed & whole)[order]][: _MOST_FEATURES - len(places)].tolist()
    powers = np.zeros((len(columns), len(places)))
    for feature, place in enumerate(places):
        for column, power in zip(recipes.get(place, ()), (1, -1), strict=False):
            powers[columns.index(column), feature] = power

    logs = np.log(np.where(positive[:, places], raw[:, places].astype(float), np.nan))
    mean = np.nanmean(logs, axis=0)
    filled = np.where(np.isnan(logs), mean, logs)
    species_means = np.array([filled[labels == each].mean(axis=0) for each in np.unique(labels)])
    fitted = Proportions(
        np.array(places),
        np.array(columns, object),
        powers,
        mean,
        _covariance(logs - mean),
        species_means,
        np.zeros(len(columns)),
    )
    return replace(fitted, greatest=abs(fitted.shifts(logs)[0]).max(axis=0))


def _recipe(name: str, columns: Collection[str]) -> Recipe:
    for cut, letter in enumerate(name):
        if letter == "/" and name[:cut] in columns and name[cut + 1 :] in columns:
            return name[:cut], name[cut + 1 :]
    return (name,)


def _independent(recipes: dict[int, Recipe], whole: np.ndarray) -> list[int]:
    """Features of which none follows from the others, as a/c does from a/b and b/c.

    Those that nearly every tree has come first, and of those the plain columns.
    """
    linked: dict[str | None, set[str | None]] = {}
    places: list[int] = []
    for place in sorted(recipes, key=lambda place: (not whole[place], len(recipes[place]))):
        ends = [*recipes[place], None][:2]  # a plain column is its ratio to a constant
        top, bottom = (linked.setdefault(end, {end}) for end in ends)
        if top is not bottom:
            linked |= dict.fromkeys(top | bottom, top | bottom)
            places.append(place)
        if len(places) == _MOST_FEATURES:
            break
    return places


def _covariance(centred: np.ndarray) -> np.ndarray:
    """With gaps, and shrunk so that few trees cannot make a proportion look fixed."""
    filled = np.nan_to_num(centred)
    covariance = filled.T @ filled / len(filled)
    variances = np.nanmean(centred**2, axis=0)
    shrinkage = _SHRINKAGE + 0.1 * centred.shape[1] / len(centred)
    np.fill_diagonal(covariance, variances * (1 + shrinkage) + _LEAST_VARIANCE)
    return covariance
