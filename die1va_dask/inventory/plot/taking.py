"""Taking the inventory, from a study, the model of all its trees, and the whole plot."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from die1va_dask.analysis.composition.forests import Evidence, Forests, draw_forests
from die1va_dask.inventory.naming import Predictions, needed_features, predict_trees
from die1va_dask.inventory.plot.cautions import cautions
from die1va_dask.inventory.plot.checking import doubted_names, trees_to_visit
from die1va_dask.inventory.plot.composition import composition_table
from die1va_dask.inventory.plot.opinions import Opinions
from die1va_dask.inventory.plot.result import Accuracy, Inventory
from die1va_dask.inventory.plot.sizes import MEASURES
from die1va_dask.inventory.plot.stand import Stand
from die1va_dask.inventory.plot.tree_table import in_order, tree_table
from die1va_dask.store.features import positions_of
from die1va_dask.store.model import Fitted


def name_stand(stand: Stand, model: Fitted, workers: int | None) -> Predictions:
    needed = positions_of(needed_features(model), stand.dataset["feature"].values, "the data")
    return predict_trees(model, stand.dataset.isel(feature=needed), workers=workers)


def take_inventory(
    stand: Stand, cube: xr.Dataset, predictions: Predictions, opinions: Opinions
) -> Inventory:
    """`predictions` and `opinions` are by the `cube`'s first method."""
    trees = tree_table(predictions.table, stand.per_tree, opinions.held_out)
    classes = opinions.probabilities.columns.tolist()
    field_names = trees["final_species"].where(trees["named_by"] == "field")
    rare = sorted(set(field_names.dropna()) - set(classes))
    labels = pd.Index([*classes, *rare]).get_indexer(field_names)

    probabilities, others = opinions.probabilities.to_numpy(), trees[labels < 0]
    evidence = Evidence(probabilities, labels, trees[list(MEASURES)].to_numpy(), stand.features)
    doubtful = (others["check"] != "").to_numpy() | predictions.doubts_all
    forests = draw_forests(
        evidence, doubtful, np.random.default_rng(cube.attrs["settings"]["seed"])
    )
    names = pd.Index(classes).get_indexer(others["final_species"])

    to_visit, doubted = trees_to_visit(trees), doubted_names(trees, opinions.held_out)
    trees["visit"] = to_visit["visit"].astype("Int64")
    trees.loc[doubted.index, "check"] = list(_doubts(doubted))
    return Inventory(
        in_order(trees),
        composition_table(trees, [*classes, *rare], labels, forests),
        to_visit.reset_index(drop=True),
        doubted.reset_index(drop=True),
        _expected_accuracy(names, probabilities[labels < 0].argmax(axis=1), forests),
        _held_out_accuracy(cube.isel(method=0), len(opinions.held_out)),
        [*predictions.warnings, *cautions(stand, trees, rare, forests), *cube.attrs["warnings"]],
        [*stand.notes, *opinions.notes],
    )


def _held_out_accuracy(results: xr.Dataset, trees: int) -> Accuracy:
    return Accuracy(trees, results["mean_accuracy"].item(), *results["accuracy_interval"].values)


def _expected_accuracy(
    names: np.ndarray, names_of_folds: np.ndarray, forests: Forests
) -> Accuracy | None:
    """Of the final model's `names`, which are -1 where it gave none.

    The forests know only what the folds' models do, so they underrate the names in which the final
    model differs from those. It saw more trees, and is taken to do at least as well as they do.
    """
    if not len(trees := np.flatnonzero(names >= 0)):
        return None
    own, of_folds = (_agreement(trees, each[trees], forests) for each in (names, names_of_folds))
    return own if own.share > of_folds.share else of_folds


def _agreement(trees: np.ndarray, names: np.ndarray, forests: Forests) -> Accuracy:
    share = forests.chances[trees, names].mean()
    low, high = np.quantile((forests.species[:, trees] == names).mean(axis=1), [0.025, 0.975])
    return Accuracy(len(trees), share, min(low, share), max(high, share))


def _doubts(doubted: pd.DataFrame) -> Iterator[str]:
    for name, probability in zip(
        doubted["model_species"], doubted["model_probability"], strict=True
    ):
        yield f"the field name is doubted: held out, it looks like {name} ({probability:.0%})"
