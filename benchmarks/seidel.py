"""The default on the real scans of `seidel`, and how its models carry to other tools and scans."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.model_selection import RepeatedStratifiedKFold

from benchmarks.accuracy import METHODS, SEED, counts_table, markdown, study
from benchmarks.reliability import EVERY_NTH_TREE, features_of_cloud
from benchmarks.timing import SHARED
from die1va_dask import DIE1VAClassifier, extract_features, make_method, read_clouds
from die1va_dask.features.catalogue import feature_names, shape_feature_names

DATA = SHARED / "data"


@cache
def store_of(kind: str) -> xr.Dataset:
    return extract_features(DATA / "seidel" / kind, labels=DATA / "seidel/labels.csv")


def tables() -> Iterator[str]:
    if not SHARED.exists():
        return
    clouds = store_of("clouds")
    cubes = {
        "PyTLidar's QSMs": study(store_of("qsms")),
        "Our QSMs": study(clouds.sel(feature=list(feature_names()))),
        "Clouds": study(clouds),
    }
    rows = {
        f"{name}, {measure.replace('_', ' ')}": 100 * cube[measure].mean("repeat").to_pandas()
        for name, cube in cubes.items()
        for measure in ("accuracy", "balanced_accuracy")
    }
    yield markdown(pd.DataFrame(rows).T[METHODS].map("{:.1f}".format))
    yield from map(counts_table, cubes.values())
    yield _families_alone(clouds)


def _families_alone(clouds: xr.Dataset) -> str:
    families = clouds["family"].values
    parts = {"All shape features": np.isin(clouds["feature"], shape_feature_names())}
    parts |= {f"`{family}`": families == family for family in np.unique(families)}
    rows = {}
    for name, chosen in parts.items():
        cube = study(clouds.isel(feature=chosen), methods=["die1va"]).sel({"method": "die1va"})
        rows[name] = [chosen.sum(), f"{100 * float(cube['mean_accuracy']):.1f}"]
    return markdown(pd.DataFrame(rows, index=["Features", "die1va"]).T)


def carrying_tables() -> Iterator[str]:
    if not SHARED.exists():
        return
    clouds, peers = _frame(store_of("clouds")), _frame(store_of("qsms"))
    ours, peers = clouds[list(feature_names())], peers.loc[clouds.index]
    species = store_of("clouds")["species"].values
    rows = {
        "PyTLidar's QSMs to ours": _carry(peers, ours, species),
        "Our QSMs to PyTLidar's": _carry(ours, peers, species),
        "Clouds to a quarter of their points": _carry(
            clouds, _thinned(store_of("clouds")), species
        ),
    }
    columns = ["Staying", "Carried", "Staying, other trees", "Carried, other trees"]
    yield markdown(pd.DataFrame(rows, index=columns).T.map("{:.1f}".format))
    yield _between_plot_series({"Clouds": clouds, "Our QSMs": ours, "PyTLidar's QSMs": peers})
    yield _between_wytham_sets()


def _frame(store: xr.Dataset) -> pd.DataFrame:
    return pd.DataFrame(store["features"].values, store["tree_id"].values, store["feature"].values)


def _thinned(clouds: xr.Dataset) -> pd.DataFrame:
    rng, rows = np.random.default_rng(SEED), []
    for source in clouds["source"].values:
        points = read_clouds(source)[0].points
        rows.append(features_of_cloud(rng.permutation(points)[: len(points) // 4]))
    return pd.DataFrame(rows, columns=[*feature_names(), *shape_feature_names()])


def _carry(own: pd.DataFrame, other: pd.DataFrame, species: np.ndarray) -> list[float]:
    """Held-out accuracy on both versions: of all trees, and of those that set no reliability."""
    right = np.zeros((len(species), 2))
    splitter = RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=SEED)
    for train, test in splitter.split(own, species):
        model = DIE1VAClassifier().fit(own.iloc[train], species[train])
        for place, version in enumerate((own, other)):
            right[test, place] += model.predict(version.iloc[test]) == species[test]
    right *= 100 / splitter.n_repeats
    unseen = np.arange(len(species)) % EVERY_NTH_TREE != 0
    return [*right.mean(axis=0), *right[unseen].mean(axis=0)]


def _between_plot_series(tables: dict[str, pd.DataFrame]) -> str:
    """Spruce against Douglas fir, trained on plots 31 to 35 and tested on 61 to 65, and back."""
    labels = pd.read_csv(DATA / "seidel/labels.csv", index_col="tree_id")
    conifers = labels[labels["species"].isin(["spruce", "Douglas fir"])]
    series = [conifers[conifers["plot"].str.contains(f"{tens}[1-5]$")] for tens in (3, 6)]
    rows = {}
    for name, table in tables.items():
        rows[name] = [
            DIE1VAClassifier()
            .fit(table.loc[train.index], train["species"])
            .score(table.loc[test.index], test["species"])
            for train, test in (series, series[::-1])
        ]
    scores = 100 * pd.DataFrame(rows, index=["Plots 31–35 to 61–65", "And back"])
    return markdown(scores.T.map("{:.1f}".format))


def _between_wytham_sets() -> str:
    """The two sets differ in resolution."""
    coarse, fine = (
        extract_features(DATA / name / "qsms", DATA / name / "labels.csv")
        for name in ("wytham21", "wytham14")
    )
    row = {}
    for name in METHODS:
        named = make_method(name).fit(coarse).predict(fine)
        row[name] = f"{np.sum(named == fine['species'].values)} of {len(named)}"
    return markdown(pd.DataFrame(row, index=["`wytham21` to `wytham14`"]))
