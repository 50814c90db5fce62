"""Each tree's height, diameter and volume in metres, from its scan or from a table's columns."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from die1va_dask.errors import InputError
from die1va_dask.inputs.fields.sheet import Sheet
from die1va_dask.study.columns import feature_values, match_name
from die1va_dask.tables.text import listing


class Measure(NamedTuple):
    feature: str
    """The catalogue's."""
    feature_unit: str
    words: str
    """A pattern for what tables call it."""
    units: dict[str, float]
    """Each in metres, or cubic metres."""
    unmarked: tuple[str, ...]
    """The units that a column may be in without saying so. They differ by ten times or more."""


_LENGTHS = {"m": 1, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "in": 0.0254}
_VOLUMES = {"m3": 1, "dm3": 0.001, "l": 0.001, "ft3": 0.3048**3}
MEASURES = {
    "height": Measure(
        "TreeHeight", "m", "height|ht|h|hoehe|höhe|hauteur|altura", _LENGTHS, ("m", "cm")
    ),
    "dbh": Measure(
        "DBHcyl", "m", "dbh|bhd|dap|dhp|d130?|diam|diameter", _LENGTHS, ("m", "cm", "mm")
    ),
    "volume": Measure("TotalVolume", "l", "volumen?|vol", _VOLUMES, ("m3", "l")),
}
CATALOGUE_FAMILY = "attribute"
"""The family of the `MEASURES`' features."""

_OF_THE_WHOLE_TREE = "(?:tot|total|tree|baum|wood|woody|qsm|tls|cyl|pts|field|measured)*"
_STATED_UNIT_LEEWAY = 3


class Sizes(NamedTuple):
    values: pd.DataFrame
    """Samples by `MEASURES`; NaN where unknown."""
    notes: list[str]
    """Which of the user's columns were taken, and in what unit."""
    warnings: list[str]


def tree_sizes(dataset: xr.Dataset, asked: Mapping[str, str | None], hints: Sequence[str]) -> Sizes:
    """`asked` may give a measure as COL or COL:UNIT. `hints` settle a choice between columns."""
    sizes = Sizes(pd.DataFrame(index=range(dataset.sizes["sample"])), [], [])
    features = dataset["feature"].values.tolist()
    for name, measure in MEASURES.items():
        own = np.full(len(sizes.values), np.nan)
        scanned = dataset.attrs["origin"] != "table" and measure.feature in features
        if scanned:
            own = _numbers(dataset, measure.feature) * measure.units[measure.feature_unit]
        sizes.values[name] = own
        if scanned and not asked.get(name):
            continue
        try:
            column, stated = _column_for(name, dataset, asked.get(name), hints)
            values = _numbers(dataset, column)
            unit = stated or _unit_of(name, column, values, sizes.values)
        except InputError as problem:
            if asked.get(name):
                raise
            sizes.warnings.append(f"The inventory gives no {name}: {problem}.")
        else:
            sizes.values[name] = np.where(values > 0, values * measure.units[unit], own)
            sizes.notes.append(f"Each tree's {name} is from the column {column!r}, in {unit}.")
    return sizes


def _column_for(
    name: str, dataset: xr.Dataset, asked: str | None, hints: Sequence[str]
) -> tuple[str, str]:
    """The column, and its unit if the user stated one."""
    measure, columns = MEASURES[name], [*dataset["feature"].values, *dataset["field"].values]
    if asked:
        column, _, unit = asked.rpartition(":")
        if asked in columns or not column:
            column, unit = asked, ""
        if unit and _squeezed(unit) not in measure.units:
            raise InputError(f"--{name} {asked}: the unit must be one of {listing(measure.units)}")
        return columns[match_name(column, columns, name)], _squeezed(unit)
    if measure.feature in columns:
        return measure.feature, ""
    found = [column for column in columns if _named_like(measure, column)]
    found = [column for column in found if column in hints] or found
    if not found:
        raise InputError(f"no column is named like it. Name one with --{name} COL")
    if len(found) > 1:
        raise InputError(f"it could be {listing(found)}. Choose with --{name} COL")
    return found[0], ""


def _named_like(measure: Measure, column: str) -> re.Match[str] | None:
    """The match's one group is the unit in the name."""
    around, units = _OF_THE_WHOLE_TREE, "|".join(measure.units)
    return re.fullmatch(f"{around}(?:{measure.words}){around}(?:in)??({units})?", _squeezed(column))


def _squeezed(text: str) -> str:
    """`dbhcm` for `DBH [cm]`, and `m3` for `m³`."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())


def _numbers(dataset: xr.Dataset, column: str) -> np.ndarray:
    if column in (features := dataset["feature"].values.tolist()):
        return feature_values(dataset, [features.index(column)])[:, 0].astype(float)
    sheet = Sheet.of_dataset(dataset, "the table")
    sheet.refuse_other_than_numbers(column, may_be_codes=False)
    return sheet.numbers(column)


def _unit_of(name: str, column: str, values: np.ndarray, known: pd.DataFrame) -> str:
    """The unit in the column's name or, without one, the only one that gives real trees."""
    measure = MEASURES[name]
    in_name = _squeezed(re.split(r"[\s_.(\[]+", column.strip(" )]"))[-1])
    if match := _named_like(measure, column):
        in_name = match[1]
    stated = in_name in measure.units
    leeway = _STATED_UNIT_LEEWAY if stated else 1
    units = [in_name] if stated else measure.unmarked
    fitting = [u for u in units if _is_lifelike(name, values * measure.units[u], known, leeway)]
    if len(fitting) != 1:
        doubt = f"cannot be in {in_name}" if stated else "has no unit that its values make clear"
        example = f"--{name} {column}:{measure.unmarked[1]}"
        raise InputError(f"{column!r} {doubt}. State it, as in {example}")
    return fitting[0]


def _is_lifelike(name: str, values: np.ndarray, known: pd.DataFrame, leeway: float) -> bool:
    """Whether the median tree could be a real one, judged by its other measures if it has them."""
    own = pd.Series(values).where(values > 0)
    checks: list[tuple[pd.Series, float, float]]
    if name == "height":
        checks = [(own, 1.3, 120)]
    elif name == "dbh":
        checks = [(known["height"] / own, 25, 250), (own, 0.02, 1.5)]
    else:
        form_factor = own / (basal_area(known["dbh"]) * known["height"])
        checks = [(form_factor, 0.1, 10), (own, 0.002, 40)]
    for ratios, low, high in checks:
        if ratios.notna().any():
            return bool(low / leeway <= ratios.median() < high * leeway)
    return False


def basal_area(dbh: pd.Series) -> pd.Series:
    return np.pi / 4 * dbh**2
