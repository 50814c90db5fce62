"""From a model and a feature store to one row per tree."""

import re
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from die1va_dask.analysis.metrics import pool
from die1va_dask.estimators.inputs import tree_codes
from die1va_dask.inventory.naming.batch import judge_batch
from die1va_dask.inventory.naming.field_names import field_names, recognise_trees
from die1va_dask.inventory.naming.judging import judge, tree_means, tree_reasons
from die1va_dask.inventory.naming.predictions import Predictions
from die1va_dask.inventory.naming.unlike import Unlike
from die1va_dask.inventory.naming.verdicts import verdicts_of
from die1va_dask.models.reading.reasons import Explainer, leading_pair
from die1va_dask.store.features import OF_CLOUDS
from die1va_dask.store.model import Fitted

FIRST_COLUMNS = ("tree_id", "species", "probability")

_MEASUREMENT = re.compile(r"(-?(0|[1-9]\d{0,10})(\.\d+)?(e-\d+)?)?")


def predict_trees(
    model: Fitted,
    dataset: xr.Dataset,
    min_probability: float = 0.0,
    workers: int | None = None,
    *,
    name_anyway: bool = False,
) -> Predictions:
    """Pool each tree's models by mean probability. `dataset` begins with `needed_features`.

    With `name_anyway`, a tree that fails a check is named, and `check` still gives the cause.
    """
    classes = np.array(list(map(str, model.classes)), dtype=object)
    matrix, explainer = dataset["features"].data, Explainer(model.ensemble, model.portrait)
    judged = judge(model, explainer, matrix, workers)
    trees = tree_codes(dataset["tree_id"].values, dataset.sizes["sample"])
    first = np.unique(trees, return_index=True)[1]
    probabilities = pool(judged.probabilities, trees)
    pairs = leading_pair(probabilities)
    best, any_defined = pairs[:, 0], tree_means(judged.any_defined, trees) > 0

    trained, trained_on = recognise_trees(model, judged, dataset["tree_id"].values, trees)
    new = trained < 0
    verdicts = verdicts_of(model, judged, trees, probabilities, new)
    unsure = probabilities.max(axis=1) < min_probability
    named = any_defined & ~unsure & (name_anyway | (verdicts.checks == ""))
    species = np.where(named, classes[best], "")
    checks = np.where(
        unsure & (verdicts.checks == ""), f"probability under {min_probability:g}", verdicts.checks
    )
    labels = pd.Series(dataset["species"].values).groupby(trees).max().to_numpy(object)
    from_field = field_names(labels, trained, classes)
    unlike = Unlike(model, dataset, judged.sizes, trees)

    table: dict[str, Any] = {
        "tree_id": dataset["tree_id"].values[first],
        "species": species,
        **_leading_columns(model, classes, probabilities, pool(judged.votes, trees)),
        "models": np.bincount(trees),
        "many_undefined": tree_means(judged.many_undefined, trees) >= 0.5,
        "outside_training": unlike.cells(),
        "final_species": np.where(from_field != "", from_field, species),
        "named_by": np.select([from_field != "", named], ["field", "model"], ""),
        "typicality": verdicts.typicality,
        "plausible": ["; ".join(classes[codes]) for codes in verdicts.plausible],
        "check": checks,
    }
    if any(labels):
        table["label"] = labels
    table |= {f"p_{name}": p.round(6) for name, p in zip(classes, probabilities.T, strict=True)}
    table |= _source_columns(dataset, trees, first)
    reasons = tree_reasons(model, explainer, matrix, judged, trees, pairs)
    sentences = np.array(explainer.sentences(reasons, pairs, model.features, classes), object)
    table["why"] = np.where(any_defined, sentences, "")
    for name, cells in zip(dataset["field"].values, dataset["fields"].values[first].T, strict=True):
        table[f"field_{name}" if name in table else name] = _as_numbers(cells)

    rows = pd.DataFrame(table)
    warnings, is_strange = judge_batch(model, matrix, first, verdicts, new, unlike)
    if gappy := rows["many_undefined"][new].sum():
        trees_have = "1 tree has" if gappy == 1 else f"{gappy:,} trees have"
        warnings.append(f"{trees_have} many undefined features (column many_undefined).")
    return Predictions(
        rows, classes, probabilities, labels, first, trained_on, warnings, is_strange
    )


def _leading_columns(
    model: Fitted, classes: np.ndarray, probabilities: np.ndarray, votes: np.ndarray
) -> dict[str, np.ndarray]:
    """Of each tree's most probable species, and its runner-up."""
    (best, second), each = leading_pair(probabilities).T, np.arange(len(probabilities))
    voters = [
        sum(voter.species in (c, -1) for voter in model.ensemble.voters)
        for c in range(len(classes))
    ]
    return {
        "probability": probabilities[each, best].round(6),
        "runner_up": classes[second],
        "runner_up_probability": probabilities[each, second].round(6),
        "votes": votes[each, best].round(2),
        "voters": np.array(voters)[best],
        "most_probable": classes[best],
    }


def _source_columns(
    dataset: xr.Dataset, trees: np.ndarray, first: np.ndarray
) -> dict[str, np.ndarray]:
    columns = {"source": dataset["source"].values[first]}
    if any(dataset["format"].values):
        columns["format"] = dataset["format"].values[first]
        columns["resolution"] = tree_means(dataset["resolution"].values, trees).round(4)
    for name in OF_CLOUDS:
        if name in dataset:
            columns[name] = tree_means(dataset[name].values, trees).round(4)
    return columns


def _as_numbers(cells: np.ndarray) -> np.ndarray:
    """A column of measurements as numbers. Codes such as 007 or 1.10 would change, so stay text."""
    if not all(map(_MEASUREMENT.fullmatch, cells)):
        return cells
    numbers = [cell and (int if cell.lstrip("-").isdigit() else float)(cell) for cell in cells]
    if list(map(str, numbers)) != list(cells):
        return cells
    return np.array([None if number == "" else number for number in numbers], object)
