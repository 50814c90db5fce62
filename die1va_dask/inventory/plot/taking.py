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
    stand: Stand, cube: xr.Dataset, predictions: Predictions, of_folds: np.ndarray
) -> Inventory:
    """`predictions` are by the `cube`'s first method, and `of_folds` by the models of its folds."""
    study = cube.isel(method=0)
    classes = study["species"].values.tolist()
    held_out = _held_out(study, predictions.table["tree_id"])
    trees = tree_table(predictions.table, stand.per_tree, held_out)

    field_names = trees["final_species"].where(trees["named_by"] == "field")
    species = [*classes, *sorted(set(field_names.dropna()) - set(classes))]
    labels = pd.Index(species).get_indexer(field_names)
    probabilities = of_folds.copy()
    probabilities[held_out.index] = held_out
    evidence = Evidence(probabilities, labels, trees[list(MEASURES)].to_numpy(), stand.features)
    named = (trees["named_by"] == "model").to_numpy()[labels < 0]
    rng = np.random.default_rng(cube.attrs["settings"]["seed"])
    forests = draw_forests(evidence, ~named, rng)

    to_visit = trees_to_visit(trees)
    doubted = doubted_names(trees, held_out)
    trees["visit"] = to_visit["visit"].astype("Int64")
    trees.loc[doubted.index, "check"] = list(_doubts(doubted))
    return Inventory(
        in_order(trees),
        composition_table(trees, species, labels, forests),
        to_visit.reset_index(drop=True),
        doubted.reset_index(drop=True),
        _expected_accuracy(probabilities[labels < 0].argmax(axis=1), named, forests),
        Accuracy(len(held_out), study["mean_accuracy"].item(), *study["accuracy_interval"].values),
        [
            *predictions.warnings,
            *cautions(stand, trees, species[len(classes) :], forests),
            *cube.attrs["warnings"],
        ],
        stand.notes,
    )


def _held_out(study: xr.Dataset, tree_ids: pd.Series) -> pd.DataFrame:
    """The study's trees, by their places in `tree_ids`, and the probability of each species."""
    of_models = study["probability"].mean("repeat").transpose("sample", "species").to_pandas()
    places = pd.Index(tree_ids).get_indexer(study["tree_id"].values)
    return of_models.astype(float).groupby(places).mean()


def _expected_accuracy(names: np.ndarray, named: np.ndarray, forests: Forests) -> Accuracy | None:
    """Of the `names` that the folds' models give. They saw fewer trees, so it errs low."""
    if not len(trees := np.flatnonzero(named)):
        return None
    share = forests.chances[trees, names[trees]].mean()
    drawn = (forests.species[:, trees] == names[trees]).mean(axis=1)
    low, high = np.quantile(drawn, [0.025, 0.975])
    return Accuracy(len(trees), share, min(low, share), max(high, share))


def _doubts(doubted: pd.DataFrame) -> Iterator[str]:
    for name, probability in zip(
        doubted["model_species"], doubted["model_probability"], strict=True
    ):
        yield f"the field name is doubted: held out, it looks like {name} ({probability:.0%})"
