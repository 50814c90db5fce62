"""Accuracy against the number of features or of training trees: the points, and what they say."""

import re

import pandas as pd
import xarray as xr

from die1va_dask.report.choosing import scored_methods
from die1va_dask.report.tables import methods_table
from die1va_dask.report.wording import percent
from die1va_dask.study.names import SIZE_ONLY, TREE_SHARE
from die1va_dask.tables.text import counted

N_FEATURES = "n_features"
MOST_CURVES, FEWEST_POINTS = 5, 3
_NEAR = 0.01  # of accuracy


def curves_of(cube: xr.Dataset, parameter: str) -> dict[str, pd.DataFrame]:
    """By name, the rows of the methods table that differ only in `parameter`, in order of `x`.

    There are none for other parameters than these two, or if they would be too many to read.
    """
    swept = cube.attrs["swept"]
    if parameter not in {N_FEATURES, TREE_SHARE} & {*swept} or cube[parameter].dtype.kind == "O":
        return {}
    table = methods_table(cube)
    table["x"] = cube["training_trees" if parameter == TREE_SHARE else parameter].values
    table = table[table[parameter].notna() & table["method"].isin(scored_methods(cube))]
    names = table["method"].map(lambda method: _without(parameter, method))
    curves = {name: own.sort_values(parameter) for name, own in table.groupby(names, sort=False)}
    curves = {name: own for name, own in curves.items() if len(own) >= FEWEST_POINTS}
    return curves if len(curves) <= MOST_CURVES else {}


def _without(parameter: str, method: str) -> str:
    """A method's name without that one of its swept parameters."""
    setting = rf"\b{parameter}=[^,)]*"
    return re.sub(rf" \({setting}\)|{setting}, |, {setting}", "", method)


def other_methods(cube: xr.Dataset, parameter: str) -> pd.Series:
    """The accuracy of the scored methods that do not sweep `parameter`."""
    table = methods_table(cube).set_index("method").loc[scored_methods(cube)]
    return table.loc[table[parameter].isna(), "accuracy"]


def curve_sentences(cube: xr.Dataset, parameter: str) -> list[str]:
    curves = curves_of(cube, parameter)
    if parameter == TREE_SHARE:
        return [_gain_from_trees(cube, name, curve) for name, curve in curves.items()]
    if not curves:
        return []
    others = other_methods(cube, parameter).drop(SIZE_ONLY, errors="ignore")
    return [_features_needed(name, curve, others) for name, curve in curves.items()]


def _features_needed(name: str, curve: pd.DataFrame, others: pd.Series) -> str:
    """Beside the first other method or, without one, beside its own best."""
    best = curve.loc[curve["accuracy"].idxmax()]
    rival, aim = next(iter(others.items()), ("its best", best["accuracy"]))
    near = curve[curve["accuracy"] >= aim - _NEAR]
    if near.empty:
        return (
            f"{name} stays over 1 point below {rival} ({percent(aim)}). "
            f"Its best is {percent(best['accuracy'])}, with {_features(best['x'])}."
        )
    first = near.iloc[0]
    return (
        f"To be at most 1 point below {rival} ({percent(aim)}), {name} needs "
        f"{_features(first['x'])} ({percent(first['accuracy'])})."
    )


def _features(count: float) -> str:
    return counted(int(count), "feature")


def _gain_from_trees(cube: xr.Dataset, name: str, curve: pd.DataFrame) -> str:
    """What the last doubling brought, or the step that comes nearest to one."""
    last, earlier = curve.iloc[-1], curve.iloc[:-1]
    half = earlier.loc[abs(earlier["x"] - last["x"] / 2).idxmin()]
    pair = cube.sel({"method": last["method"], "other": half["method"]})
    low, high = 100 * pair["accuracy_difference_interval"].values
    return (
        f"From {half['x']:,.0f} to {last['x']:,.0f} training trees, {name} goes from "
        f"{percent(half['accuracy'])} to {percent(last['accuracy'])} (95% interval of the gain: "
        f"{low:+.1f} to {high:+.1f} points)."
    )
