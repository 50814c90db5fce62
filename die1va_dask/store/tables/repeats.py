"""Noticing that a table's rows are repeated models of the same trees."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from die1va_dask.errors import InputError

_PROBES = 200  # rows whose neighbours are examined
_PAIRS = 1_000_000  # but fewer in a tall table, to keep near this many distances
_COLUMNS = 100  # features on which distances are measured
_MOST_MODELS = 50
_FEWEST_TREES = 5
_PLACE = re.compile(r"plot|site|stand|block|transect|quadrat|forest|region|group", re.IGNORECASE)
_ID = re.compile(r"id|tree|tag|name|stem", re.IGNORECASE)


def refuse_repeated_models(dataset: xr.Dataset, path: Path | None) -> None:
    """Refuse rows that fall into many small sets, each of one species and nearly alike.

    The sets are sought in the values of a column, in the order of the rows, and as a leap in the
    distance to each row's neighbours. Sets that are whole plots are not trees. Without a `path`,
    the rows are the array `X` of a call from Python.
    """
    trees = len(set(dataset["tree_id"].values))
    if trees < dataset.sizes["sample"] and (column := dataset.attrs["id_column"]):
        # The column was only guessed, and its numbers may start again in every plot.
        raise InputError(
            f"the {dataset.sizes['sample']:,} rows of {path} look like repeated models of "
            f"{trees:,} trees: if rows that share {column!r} are one tree, add --id {column}"
        )
    if trees < dataset.sizes["sample"]:
        return
    rows = np.flatnonzero(dataset["species"].values != "")
    plain = np.flatnonzero(dataset["family"].values == "column")
    if len(rows) < 2 * _FEWEST_TREES or len(plain) < 3:
        return
    columns = np.union1d(plain[_spread(len(plain), _COLUMNS)], np.r_[plain[:5], plain[-5:]])
    measures = pd.DataFrame(
        dataset["features"].values[np.ix_(rows, columns)], columns=dataset["feature"][columns]
    )
    fields = pd.DataFrame(dataset["fields"].values[rows], columns=dataset["field"].values)
    named = {
        str(name): _codes(values)
        for frame in (fields.where(fields != ""), measures)
        for name, values in frame.items()
    }
    places = [named.pop(name) for name in list(named) if _PLACE.search(name)]
    near = _Neighbours(measures, dataset.isel(sample=rows), places)

    orderings = _orderings(rows, dataset.sizes["sample"])
    fractional = set(measures.columns[(measures % 1 > 0).any()])
    fractional |= {name for name, cells in fields.items() if cells.str.contains(r"\.\d{3}").any()}
    likely = sorted(named, key=lambda name: (name in fractional, not _ID.search(name)))
    if name := next((name for name in likely if near.are_trees(named[name], name)), None):
        raise _refusal(path, name)
    if near.leaps() or any(near.are_trees(sets, None, rival) for sets, rival in orderings):
        raise _refusal(path, None)


def refuse_ids_across_places(dataset: xr.Dataset, path: Path) -> None:
    """Refuse to pool rows by a guessed id column whose numbers start again in every plot."""
    trees, column = dataset["tree_id"].values, dataset.attrs["id_column"]
    for name, cells in zip(dataset["field"].values, dataset["fields"].values.T, strict=True):
        if column and _PLACE.search(name):
            places = pd.Series(cells).where(cells != "").groupby(trees).nunique()
            if places.max() > 1:
                raise InputError(
                    f"{path}: the rows of tree {places.idxmax()!r} differ in {name!r}: give "
                    f"different trees different ids or, if they are one tree, add --id {column}"
                )


def _refusal(path: Path | None, column: str | None) -> InputError:
    if path is None:
        remedy, otherwise = "give each row's tree in tree_ids", "tree_ids=range(len(X))"
    else:
        remedy = "add a column that names each row's tree, and give it with --id"
        remedy, otherwise = f"try --id {column}" if column else remedy, "--id a column that says so"
    clue = f"rows that share {column!r} are nearly alike, so " if column else ""
    return InputError(
        f"the rows of {path or 'X'} look like repeated models of the same trees, which would give "
        f"a false accuracy: {clue}{remedy} (if they are different trees, give {otherwise})"
    )


class _Neighbours:
    """Distances, in ranks, from a sample of rows to the other rows of their species."""

    def __init__(
        self, measures: pd.DataFrame, samples: xr.Dataset, places: list[np.ndarray]
    ) -> None:
        self._species = _codes(samples["species"].values)
        self._ranks = measures.rank(pct=True).fillna(0.5)
        self._probes = _spread(len(measures), min(_PROBES, max(20, _PAIRS // len(measures))))
        self._places = [codes[self._probes, None] == codes for codes in places]
        groups = _codes(np.where(samples["group"] == "", None, samples["group"]))  # type: ignore
        # Rows of one group share a fold, so their likeness does no harm.
        apart = groups[self._probes, None] != groups
        self._distances = np.where(
            apart & (self._species[self._probes, None] == self._species), 0.0, np.inf
        )
        for _, ranks in self._ranks.items():
            self._distances += self._gaps(ranks)

    def are_trees(
        self, sets: np.ndarray, column: str | None = None, rival: np.ndarray | None = None
    ) -> bool:
        """Whether rows with equal codes in `sets` are one tree, and suit it better than `rival`."""
        sizes = np.bincount(sets)
        mixed = len(np.unique(sets * len(sets) + self._species)) - len(np.unique(sets))
        repeated = np.count_nonzero(sizes > 1)
        if repeated < _FEWEST_TREES or mixed > 0.02 * repeated or np.median(sizes[sets]) < 2:
            return False
        same = sets[self._probes, None] == sets
        if any(same.sum() > 0.75 * place.sum() and place[same].all() for place in self._places):
            return False
        kinship = self._kinship(sets, column)
        return kinship > 0.6 and (rival is None or kinship > self._kinship(rival, None) + 0.15)

    def _kinship(self, sets: np.ndarray, column: str | None) -> float:
        """The share of a row's set that is among its nearest rows, or 0 if sets are not tight."""
        distances = self._distances
        if column in self._ranks:  # sharing a value is no evidence in that value's own column
            distances = distances - self._gaps(self._ranks[column])
        shares, closeness = [], []
        for row, mates in zip(distances, sets[self._probes, None] == sets, strict=True):
            own, others = row[mates & (row < np.inf)], row[~mates & (row < np.inf)]
            if len(own) and len(others) >= len(own) and (typical := np.median(others)) > 0:
                limit = np.partition(np.r_[own, others], len(own))[len(own)]
                shares.append(np.mean(own < limit))
                closeness.append(np.median(own) / typical)
        plain = len(shares) >= 0.4 * len(distances) and np.median(closeness) < 0.4
        return float(np.mean(shares)) if plain else 0.0

    def leaps(self) -> bool:
        """Whether most rows have the same small number of neighbours far nearer than the rest."""
        nearest = np.sort(self._distances, axis=1)
        limit = min([_MOST_MODELS, *(np.median(place.sum(axis=1)) - 2 for place in self._places)])
        for count in range(1, min(int(limit), len(self._species) // _FEWEST_TREES - 1) + 1):
            leap = nearest[:, count] > 3 * nearest[:, count - 1]
            if np.mean(leap & np.isfinite(nearest[:, 2 * count])) > 0.6:
                return True
        return False

    def _gaps(self, ranks: pd.Series) -> np.ndarray:
        values = ranks.to_numpy()
        return np.abs(values[self._probes, None] - values)


def _orderings(rows: np.ndarray, total: int) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
    """The sets if each tree's models are in consecutive rows, or if whole tables are stacked.

    Consecutive rows of a sorted table are alike too, but then also when cut elsewhere.
    """
    for models in range(2, _MOST_MODELS + 1):
        if total % models == 0:
            yield rows // models, (rows + models // 2) // models
            yield rows % (total // models), None


def _codes(values: pd.Series | np.ndarray) -> np.ndarray:
    """Equal codes for equal values. A missing value equals no other."""
    codes, distinct = pd.factorize(values)
    return np.where(codes < 0, len(distinct) + np.arange(len(codes)), codes)


def _spread(total: int, count: int) -> np.ndarray:
    return np.linspace(0, total - 1, min(total, count)).astype(int)
