"""Naming new trees with a saved model."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import dask
import numpy as np
import pandas as pd
import xarray as xr
from dask.system import CPU_COUNT

from die1va_dask.analysis.metrics import Estimate, Scores, estimate, pool, score
from die1va_dask.estimators.inputs import tree_codes
from die1va_dask.features.fields import FieldFeature
from die1va_dask.inputs.fields.choosing import unseen_categories
from die1va_dask.inputs.fields.seen import seen_features
from die1va_dask.inputs.fields.sheet import Sheet
from die1va_dask.models.reading.reasons import Explainer, Reasons, leading_pair
from die1va_dask.preparation.scaling import many_undefined
from die1va_dask.runtime.arrays import read_matrix, row_slices
from die1va_dask.store.features import OF_CLOUDS
from die1va_dask.store.model import Fitted

FIRST_COLUMNS = ("tree_id", "species", "probability")

_MEASURES = ("resolution", "height", "point_spacing")
_MOST_THREADS = 4  # each holds a block of rows, so more would let memory grow with the forest
_LEEWAY = 0.05
_SPACING_LEEWAY = 0.25  # Scans differ in density from tree to tree, and the features allow for it.
_BATCH_SPACING_RATIO = 2**0.5  # That of half, or twice, as many points on a surface
_FEWEST_IN_BATCH = 5  # The median of fewer trees strays that far by chance.
_MEASUREMENT = re.compile(r"(-?(0|[1-9]\d{0,10})(\.\d+)?(e-\d+)?)?")


def needed_features(model: Fitted) -> list[str]:
    """What the voters read, and the size columns whose training range is known."""
    return list(dict.fromkeys([*map(str, model.features), *_size_features(model)]))


def _size_features(model: Fitted) -> list[str]:
    return [name for name in model.provenance["ranges"] if name not in _MEASURES]


@dataclass(frozen=True)
class Predictions:
    table: pd.DataFrame
    """One row per tree."""
    classes: np.ndarray
    probabilities: np.ndarray
    labels: np.ndarray
    """The species that the data gave; empty where it gave none."""
    first_models: np.ndarray

    def scored(self) -> tuple[np.ndarray, Scores, Estimate, Estimate]:
        """Against the labels: all species (unseen ones last), the scores, and both accuracies.

        The log loss covers only the trees of species that the model knows.
        """
        known = self.labels != ""
        spelling = {name.casefold(): name for name in self.classes}
        given = [spelling.get(name.casefold(), name) for name in self.labels[known]]
        species = pd.Index([*self.classes, *sorted(set(given) - set(self.classes))])
        labels = species.get_indexer(given)
        padding = (0, 0), (0, len(species) - len(self.classes))
        scores = score(np.pad(self.probabilities[known], padding), labels)
        # An unseen species has no probability, so its loss would only be the arbitrary floor.
        seen = labels < len(self.classes)
        loss = score(self.probabilities[known][seen], labels[seen]).log_loss
        scores = scores._replace(log_loss=loss)
        units = [np.arange(len(labels))]
        overall, balanced = (estimate(scores.right[None], by, units) for by in (0 * labels, labels))
        return species.to_numpy(), scores, overall, balanced


class _Judged(NamedTuple):
    """All that naming needs of the features, per sample. It is far narrower than they are."""

    probabilities: np.ndarray
    votes: np.ndarray
    any_defined: np.ndarray
    many_undefined: np.ndarray
    sizes: np.ndarray
    """Samples by `_size_features`."""
    traits: np.ndarray
    values: np.ndarray
    effects: np.ndarray
    """The `Reasons` for each sample's own leading pair."""


def _judge(model: Fitted, explainer: Explainer, matrix: Any, workers: int | None) -> _Judged:
    """A task for each block of rows, on this machine, which alone need see the store."""
    needed = needed_features(model)
    sizes = [needed.index(name) for name in _size_features(model)]

    def judge_block(rows: slice) -> _Judged:
        block = read_matrix(matrix, rows, slice(len(needed)))
        raw = block[:, : len(model.features)]
        gaps = np.isfinite(raw).any(axis=1), many_undefined(raw)
        probabilities, votes = model.ensemble.judge(raw)
        reasons = explainer.reasons(raw, leading_pair(probabilities))
        return _Judged(probabilities, votes, *gaps, block[:, sizes], *reasons)

    tasks = map(dask.delayed(judge_block, name="predict"), row_slices(len(matrix)))
    threads = min(workers or CPU_COUNT, _MOST_THREADS)
    blocks = dask.compute(*tasks, scheduler="threads", num_workers=threads)
    return _Judged(*map(np.concatenate, zip(*blocks, strict=True)))


def _tree_reasons(
    model: Fitted,
    explainer: Explainer,
    matrix: Any,
    judged: _Judged,
    trees: np.ndarray,
    pairs: np.ndarray,
) -> Reasons:
    """Each tree's are those of its model that most favours its name over the runner-up."""
    own, rival = np.take_along_axis(judged.probabilities, pairs[trees], axis=1).T
    rows = pd.Series(own - rival).groupby(trees).idxmax().to_numpy()
    reasons = Reasons(judged.traits[rows], judged.values[rows], judged.effects[rows])
    # A model whose own leading pair is not its tree's is read again.
    again = np.flatnonzero((leading_pair(judged.probabilities[rows]) != pairs).any(axis=1))
    again = again[np.argsort(rows[again])]
    for block in row_slices(len(again)):
        some = again[block]
        raw = read_matrix(matrix, rows[some], slice(len(model.features)))
        for whole, part in zip(reasons, explainer.reasons(raw, pairs[some]), strict=True):
            whole[some] = part
    return reasons


def predict_trees(
    model: Fitted, dataset: xr.Dataset, min_probability: float = 0.0, workers: int | None = None
) -> Predictions:
    """Pool each tree's models by mean probability. `dataset` begins with `needed_features`."""
    classes = np.array(list(map(str, model.classes)), dtype=object)
    matrix, explainer = dataset["features"].data, Explainer(model.ensemble, model.portrait)
    judged = _judge(model, explainer, matrix, workers)
    trees = tree_codes(dataset["tree_id"].values, dataset.sizes["sample"])
    first = np.unique(trees, return_index=True)[1]
    probabilities, votes = pool(judged.probabilities, trees), pool(judged.votes, trees)
    pairs = leading_pair(probabilities)
    best, second = pairs.T
    each = np.arange(len(first))
    named = (probabilities[each, best] >= min_probability) & (_mean(judged.any_defined, trees) > 0)
    voters = [
        sum(voter.species in (c, -1) for voter in model.ensemble.voters)
        for c in range(len(classes))
    ]
    table: dict[str, Any] = {
        "tree_id": dataset["tree_id"].values[first],
        "species": np.where(named, classes[best], ""),
        "probability": probabilities[each, best].round(6),
        "runner_up": classes[second],
        "runner_up_probability": probabilities[each, second].round(6),
        "votes": votes[each, best].round(2),
        "voters": np.array(voters)[best],
        "most_probable": classes[best],
        "models": np.bincount(trees),
        "many_undefined": _mean(judged.many_undefined, trees) >= 0.5,
        "outside_training": _outside(model, dataset, judged.sizes, trees, first),
    }
    labels = pd.Series(dataset["species"].values).groupby(trees).max().to_numpy(object)
    if any(labels):
        table["label"] = labels
    table |= {f"p_{name}": p.round(6) for name, p in zip(classes, probabilities.T, strict=True)}
    table["source"] = dataset["source"].values[first]
    if any(dataset["format"].values):
        table["format"] = dataset["format"].values[first]
        table["resolution"] = _mean(dataset["resolution"].values, trees).round(4)
    for name in OF_CLOUDS:
        if name in dataset:
            table[name] = _mean(dataset[name].values, trees).round(4)
    reasons = _tree_reasons(model, explainer, matrix, judged, trees, pairs)
    sentences = np.array(explainer.sentences(reasons, pairs, model.features, classes), object)
    table["why"] = np.where(_mean(judged.any_defined, trees) > 0, sentences, "")
    for name, cells in zip(dataset["field"].values, dataset["fields"].values[first].T, strict=True):
        table[f"field_{name}" if name in table else name] = _as_numbers(cells)
    return Predictions(pd.DataFrame(table), classes, probabilities, labels, first)


def unusual_spacing(model: Fitted, table: pd.DataFrame) -> tuple[float, float] | None:
    """The median point spacing of the named trees and of the training trees, if far apart.

    Each tree of a thinned batch may lie within the training range, and yet all lie to one side.
    """
    if "usual_spacing" not in model.provenance or len(table) < _FEWEST_IN_BATCH:
        return None
    if "point_spacing" not in table:
        return None
    low_tenth, usual, high_tenth = model.provenance["usual_spacing"]
    median = table["point_spacing"].median()
    denser = median < min(low_tenth, usual / _BATCH_SPACING_RATIO)
    sparser = median > max(high_tenth, usual * _BATCH_SPACING_RATIO)
    return (median, usual) if denser or sparser else None


def known_categories(model: Fitted) -> list[FieldFeature]:
    return seen_features(model.features, model.offered, model.provenance)


def new_categories(model: Fitted, dataset: xr.Dataset) -> dict[str, np.ndarray]:
    """For each field column of categories, each sample's if no training tree had it."""
    return unseen_categories(Sheet.of_dataset(dataset, ""), known_categories(model))


def _mean(values: np.ndarray, trees: np.ndarray) -> np.ndarray:
    """Over each tree's models."""
    return pool(values[:, None] * 1.0, trees)[:, 0]


def _as_numbers(cells: np.ndarray) -> np.ndarray:
    """A column of measurements as numbers. Codes such as 007 or 1.10 would change, so stay text."""
    if not all(map(_MEASUREMENT.fullmatch, cells)):
        return cells
    numbers = [cell and (int if cell.lstrip("-").isdigit() else float)(cell) for cell in cells]
    if list(map(str, numbers)) != list(cells):
        return cells
    return np.array([None if number == "" else number for number in numbers], object)


def _outside(
    model: Fitted, dataset: xr.Dataset, sizes: np.ndarray, trees: np.ndarray, first: np.ndarray
) -> list[str]:
    """For each tree, the ways in which it is unlike every training tree."""
    provenance, flags = model.provenance, {}
    measures = {name: dataset[name].values for name in _MEASURES if name in dataset}
    measures.update(zip(_size_features(model), sizes.T, strict=True))
    for name, (low, high) in provenance["ranges"].items():
        if name in measures:
            means = _mean(measures[name], trees)
            leeway = _SPACING_LEEWAY if name == "point_spacing" else _LEEWAY
            flags[name] = (means < low - leeway * abs(low)) | (means > high + leeway * abs(high))
    for column, cells in new_categories(model, dataset).items():
        flags[f"{column} (new category)"] = _mean(cells != "", trees) > 0
    if provenance["formats"]:
        flags["format"] = ~np.isin(dataset["format"].values[first], ["", *provenance["formats"]])
    return ["; ".join(name for name in flags if flags[name][tree]) for tree in range(len(first))]
