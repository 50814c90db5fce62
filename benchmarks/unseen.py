"""How well the default notices a species that it was not fitted on, and what it cannot rule out."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

from benchmarks.accuracy import NO_TRAITS, SEED, markdown
from benchmarks.seidel import DATA, store_of
from benchmarks.timing import SHARED
from die1va_dask import DIE1VAClassifier
from die1va_dask.inputs.loading import load_data
from die1va_dask.inputs.options import InputOptions
from die1va_dask.inventory.naming import LEAST_TYPICALITY

_FEWEST_TREES = 5
_FEWEST_FOR_COVERAGE = 20


def tables() -> Iterator[str]:
    if not SHARED.exists():
        return
    stores = {f"`seidel/{kind}`": store_of(kind) for kind in ("clouds", "qsms")}
    for name, ratios in (("Wytham", False), ("Wytham, `--ratios`", True)):
        options = InputOptions(id="Tree_ID", ignore=NO_TRAITS, ratios=ratios)
        stores[name] = load_data([DATA / "tables/wytham.csv"], options)
    summary, by_species = {}, {}
    for name, store in stores.items():
        X, species = _labelled(store)
        unseen, known = _left_out_in_turn(X, species), _held_out(X, species)
        summary[name] = _summary(unseen, known)
        by_species[name] = unseen.join(known.groupby("species").mean())
    yield markdown(pd.DataFrame(summary))
    details = pd.concat(by_species).round(2)
    yield markdown(details.set_axis([", ".join(names) for names in details.index]))


def _labelled(store: xr.Dataset) -> tuple[pd.DataFrame, np.ndarray]:
    species = pd.Series(store["species"].values)
    kept = (species.map(species.value_counts()) >= _FEWEST_TREES) & ~species.isin(["", "Unknown"])
    X = pd.DataFrame(store["features"].values, columns=store["feature"].values)
    return X[kept], species[kept].to_numpy(str)


def _fits(X: pd.DataFrame, species: np.ndarray) -> Iterator[tuple[DIE1VAClassifier, np.ndarray]]:
    """Each fold's model, and the rows that it did not see."""
    for train, test in StratifiedKFold(5, shuffle=True, random_state=SEED).split(X, species):
        yield DIE1VAClassifier().fit(X.iloc[train], species[train]), test


def _left_out_in_turn(X: pd.DataFrame, species: np.ndarray) -> pd.DataFrame:
    """For each species, the means over the folds of the other species."""
    rows = []
    for unseen in np.unique(species):
        others = species != unseen
        for model, test in _fits(X[others], species[others]):
            trees = pd.concat([X[others].iloc[test], X[~others]])
            is_known, typicality = np.arange(len(trees)) < len(test), model.typicality(trees)
            rows.append(
                {
                    "species": unseen,
                    "AUROC": roc_auc_score(is_known, typicality),
                    "top probability": roc_auc_score(is_known, model.predict_proba(trees).max(1)),
                    "unseen unnamed": np.mean(typicality[~is_known] < LEAST_TYPICALITY),
                    "unseen under 0.1": np.mean(typicality[~is_known] < 0.1),
                }
            )
    return pd.DataFrame(rows).groupby("species").mean()


def _held_out(X: pd.DataFrame, species: np.ndarray) -> pd.DataFrame:
    """A row for each tree, from models of all species."""
    parts = []
    for model, test in _fits(X, species):
        sets = model.plausible(X.iloc[test])
        part = {
            "species": species[test],
            "known unnamed": model.typicality(X.iloc[test]) < LEAST_TYPICALITY,
            "plausible": [name in each for name, each in zip(species[test], sets, strict=True)],
            "size": list(map(len, sets)),
        }
        parts.append(pd.DataFrame(part))
    return pd.concat(parts)


def _summary(unseen: pd.DataFrame, known: pd.DataFrame) -> dict[str, str]:
    means, held = unseen.mean(), known.groupby("species")["plausible"]
    worst = held.mean()[held.size() >= _FEWEST_FOR_COVERAGE].min()
    return {
        "AUROC of `typicality`": f"{means['AUROC']:.3f}",
        "... of the top probability": f"{means['top probability']:.3f}",
        "Unseen trees left unnamed": f"{means['unseen unnamed']:.1%}",
        "... with a typicality under 0.1": f"{means['unseen under 0.1']:.1%}",
        "Known trees left unnamed": f"{known['known unnamed'].mean():.1%}",
        "`plausible` holds the true species": f"{known['plausible'].mean():.1%}",
        "... for the worst species of 20 or more trees": f"{worst:.1%}",
        "Species in `plausible`": f"{known['size'].mean():.2f} of {len(unseen)}",
    }
