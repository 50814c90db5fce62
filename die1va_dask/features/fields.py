"""The family of features that come from a field sheet, and what they are called.

A name says all that is needed to get its value from any sheet, so a store or a model need keep
nothing else: `field:girth` is a column of numbers, and `field:bark=smooth` is 1 or 0.
"""

from collections.abc import Iterable
from typing import NamedTuple

from die1va_dask.features.vocabulary import NO_UNIT, Description

FIELD = "field"
_PREFIX = f"{FIELD}:"


class FieldFeature(NamedTuple):
    column: str
    category: str | None = None
    """None for a column of numbers."""

    @property
    def name(self) -> str:
        name = _PREFIX + without_equals(self.column)
        return name if self.category is None else f"{name}={self.category}"

    def description(self) -> Description:
        column = f"the field column '{self.column}'"
        if self.category is None:
            return Description(self.name, FIELD, f"The number in {column}.", "", False)
        text = f"Whether {column} says '{self.category}': 1 if so, and else 0."
        return Description(self.name, FIELD, text, NO_UNIT, False)


def without_equals(column: str) -> str:
    """In a feature's name, the first `=` ends the column's."""
    return column.replace("=", ":")


def field_feature(name: str) -> FieldFeature | None:
    """What a name stands for, if it is that of a field feature."""
    if not name.startswith(_PREFIX):
        return None
    column, equals, category = name.removeprefix(_PREFIX).partition("=")
    return FieldFeature(column, category if equals else None)


def field_features(names: Iterable[str]) -> list[FieldFeature]:
    """Those among `names`."""
    return [found for name in names if (found := field_feature(str(name)))]


def columns_of(features: Iterable[FieldFeature]) -> list[str]:
    return list(dict.fromkeys(feature.column for feature in features))
