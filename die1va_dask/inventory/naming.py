"""Naming new trees with a saved model."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from die1va_dask.analysis.metrics import Estimate, Scores, estimate, pool, score
from die1va_dask.estimators.inputs import tree_codes
from die1va_dask.preparation.scaling import many_undefined
from die1va_dask.store.model import Fitted

FIRST_COLUMNS = ("tree_id", "species", "probability")

_MEASURES = ("resolution", "height")
_LEEWAY = 0.05
_MEASUREMENT = re.compile(r"(-?(0|[1-9]\d{0,10})(\.\d+)?(e-\d+)?)?")


def needed_features(model: Fitted) -> list[str]:
    """What the voters read, and the size columns whose training range is known."""
    sizes = [name for name in model.provenance["ranges"] if name not in _MEASURES]
    return list(dict.fromkeys([*map(str, model.features), *sizes]))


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


def predict_trees(model: Fitted, dataset: xr.Dataset, min_probability: float = 0.0) -> Predictions:
    """Pool each tree's models by their mean probability. `dataset` holds `needed_features`."""
    classes = np.array(list(map(str, model.classes)), dtype=object)
    raw = dataset["features"].values[:, : len(model.features)]
    trees = tree_codes(dataset["tree_id"].values, len(raw))
    first = np.unique(trees, return_index=True)[1]
    probabilities, votes = (pool(part, trees) for part in model.ensemble.judge(raw))
    best, second = np.argsort(-probabilities, axis=1, kind="stable")[:, :2].T
    each = np.arange(len(first))
    named = (probabilities[each, best] >= min_probability) & (
        pool(np.isfinite(raw) * 1.0, trees).any(axis=1)
    )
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
        "many_undefined": pool(many_undefined(raw)[:, None] * 1.0, trees)[:, 0] >= 0.5,
        "outside_training": _outside(model.provenance, dataset, trees, first),
    }
    labels = pd.Series(dataset["species"].values).groupby(trees).max().to_numpy(object)
    if any(labels):
        table["label"] = labels
    table |= {f"p_{name}": p.round(6) for name, p in zip(classes, probabilities.T, strict=True)}
    table["source"] = dataset["source"].values[first]
    if any(dataset["format"].values):
        table["format"] = dataset["format"].values[first]
        table["resolution"] = pool(dataset["resolution"].values[:, None], trees)[:, 0].round(4)
    for name, cells in zip(dataset["field"].values, dataset["fields"].values[first].T, strict=True):
        table[f"field_{name}" if name in table else name] = _as_numbers(cells)
    return Predictions(pd.DataFrame(table), classes, probabilities, labels, first)


def _as_numbers(cells: np.ndarray) -> np.ndarray:
    """A column of measurements as numbers. Codes such as 007 or 1.10 would change, so stay text."""
    if not all(map(_MEASUREMENT.fullmatch, cells)):
        return cells
    numbers = [cell and (int if cell.lstrip("-").isdigit() else float)(cell) for cell in cells]
    if list(map(str, numbers)) != list(cells):
        return cells
    return np.array([None if number == "" else number for number in numbers], object)


def _outside(
    provenance: dict[str, Any], dataset: xr.Dataset, trees: np.ndarray, first: np.ndarray
) -> list[str]:
    """For each tree, the ways in which it is unlike every training tree."""
    flags = {}
    for name, (low, high) in provenance["ranges"].items():
        values = dataset[name] if name in _MEASURES else dataset["features"].sel(feature=name)
        means = pool(values.values[:, None], trees)[:, 0]
        flags[name] = (means < low - _LEEWAY * abs(low)) | (means > high + _LEEWAY * abs(high))
    if provenance["formats"]:
        flags["format"] = ~np.isin(dataset["format"].values[first], ["", *provenance["formats"]])
    return ["; ".join(name for name in flags if flags[name][tree]) for tree in range(len(first))]
