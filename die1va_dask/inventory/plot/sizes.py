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


_LENGTHS = {"m": 1, "dm": 0.1, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "in": 0.0254}
_VOLUMES = {"m3": 1, "dm3": 0.001, "l": 0.001, "ft3": 0.3048**3}
MEASURES = {
    "height": Measure(
        "TreeHeight", "m", "height|ht|h|hoehe|höhe|hauteur|altura", _LENGTHS, ("m", "dm", "cm")
    ),
    "dbh": Measure(
        "DBHcyl", "m", "dbh|bhd|dap|dhp|d130?|diam|diameter", _LENGTHS, ("m", "cm", "mm")
    ),
    "volume": Measure("TotalVolume", "l", "volumen?|vol", _VOLUMES, ("m3", "l")),
}
CATALOGUE_FAMILY = "attribute"
"""The family of the `MEASURES`' features."""

_OF_THE_WHOLE_TREE = "(?:tot|total|tree|baum|wood|woody|qsm|tls|cyl|pts|field|measured)*"
_GIRTH = re.compile("girth|gbh|circ|umfang", re.IGNORECASE)
_IMPERIAL = ("ft", "in", "ft3")
_STATED_UNIT_LEEWAY = 3
_AGREEMENT = 2  # The ratio within which a field measure and the models' agree


class Sizes(NamedTuple):
    values: pd.DataFrame
    """Samples by `MEASURES`; NaN where unknown."""
    notes: list[str]
    """Which of the user's columns were taken, and in what unit."""
    warnings: list[str]


class _Column(NamedTuple):
    name: str
    unit: str
    values: np.ndarray
    """In metres, or cubic metres."""


def tree_sizes(dataset: xr.Dataset, asked: Mapping[str, str | None], hints: Sequence[str]) -> Sizes:
    """`asked` may give a measure as COL or COL:UNIT. `hints` settle a choice between columns."""
    scanned = _of_scans(dataset)
    values, notes, warnings = scanned.reindex(columns=list(MEASURES)), [], []
    for name in MEASURES:
        if name in scanned and not asked.get(name):
            continue
        try:
            column = _read_column(name, dataset, asked.get(name), hints, values)
        except InputError as problem:
            if asked.get(name):
                raise
            warnings.append(f"The inventory gives no {name}: {problem}.")
            continue
        given = pd.Series(column.values).where(column.values > 0)
        values[name] = given.fillna(values[name])
        notes.append(_whence(name, column, from_scans=name in scanned and given.isna().any()))
        if name in scanned:
            warnings += _disagreement(name, column.name, (given / scanned[name]).median())
    return Sizes(values, notes, warnings)


def _of_scans(dataset: xr.Dataset) -> pd.DataFrame:
    """The measures that were computed from scans or QSMs, if any were."""
    features = [] if dataset.attrs["origin"] == "table" else dataset["feature"].values.tolist()
    columns = {
        name: _numbers(dataset, measure.feature) * measure.units[measure.feature_unit]
        for name, measure in MEASURES.items()
        if measure.feature in features
    }
    return pd.DataFrame(columns, range(dataset.sizes["sample"]))


def _read_column(
    name: str, dataset: xr.Dataset, asked: str | None, hints: Sequence[str], known: pd.DataFrame
) -> _Column:
    column, unit = _column_for(name, dataset, asked, hints)
    values = _numbers(dataset, column) / (np.pi if _is_girth(name, column) else 1)
    if not unit and not _unit_in_name(name, column) and (other := _imperial_column(dataset)):
        raise InputError(
            f"{column!r} has no unit, and {other!r} is not metric. State it, as in --{name} "
            f"{column}:{list(MEASURES[name].units)[-1]}"
        )
    unit = unit or _unit_of(name, column, values, known)
    return _Column(column, unit, values * MEASURES[name].units[unit])


def _whence(name: str, column: _Column, from_scans: bool) -> str:
    girths = " of girths" if _is_girth(name, column.name) else ""
    rest = ", or from its model where that is blank" if from_scans else ""
    return f"Each tree's {name} is from the column{girths} {column.name!r}, in {column.unit}{rest}."


def _disagreement(name: str, column: str, ratio: float) -> list[str]:
    if not max(ratio, 1 / ratio) > _AGREEMENT:
        return []
    return [
        f"The {name} in {column!r} is typically {ratio:.2g} times that of the trees' models: check "
        "what it measures, and its unit."
    ]


def _is_girth(name: str, column: str) -> bool:
    """A column such as `girth/pi` is a diameter already."""
    return name == "dbh" and "/" not in column and bool(_GIRTH.search(column))


def _imperial_column(dataset: xr.Dataset) -> str | None:
    for column in _candidates(dataset):
        for measure in MEASURES.values():
            if (match := _named_like(measure, column)) and match[1] in _IMPERIAL:
                return str(column)
    return None


def _candidates(dataset: xr.Dataset) -> list[str]:
    return [*dataset["feature"].values, *dataset["field"].values]


def _column_for(
    name: str, dataset: xr.Dataset, asked: str | None, hints: Sequence[str]
) -> tuple[str, str]:
    """The column, and its unit if the user stated one."""
    measure, columns = MEASURES[name], _candidates(dataset)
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


def _unit_in_name(name: str, column: str) -> str:
    measure = MEASURES[name]
    last_word = _squeezed(re.split(r"[\s_.(\[]+", column.strip(" )]"))[-1])
    unit = match[1] if (match := _named_like(measure, column)) else last_word
    return unit if unit in measure.units else ""


def _unit_of(name: str, column: str, values: np.ndarray, known: pd.DataFrame) -> str:
    """The unit in the column's name or, without one, the only one that gives real trees."""
    measure, stated = MEASURES[name], _unit_in_name(name, column)
    leeway = _STATED_UNIT_LEEWAY if stated else 1
    units = [stated] if stated else measure.unmarked
    fitting = [u for u in units if _is_lifelike(name, values * measure.units[u], known, leeway)]
    if name == "height" and "m" in fitting:
        return "m"  # Any stand's heights could also be those of saplings, in dm.
    if len(fitting) != 1:
        doubt = f"cannot be in {stated}" if stated else "has no unit that its values make clear"
        example = f"--{name} {column}:{measure.unmarked[1]}"
        raise InputError(f"{column!r} {doubt}. State it, as in {example}")
    return fitting[0]


def _is_lifelike(name: str, values: np.ndarray, known: pd.DataFrame, leeway: float) -> bool:
    """Whether the median tree could be a real one, judged by its other measures if it has them."""
    own = pd.Series(values).where(values > 0)
    checks: list[tuple[pd.Series, float, float]]
    if name == "height":
        checks = [(own, 1.3, 70)]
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
