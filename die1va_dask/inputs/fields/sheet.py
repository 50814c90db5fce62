"""Field data as text, wherever they came from, and their cells as numbers or categories."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import xarray as xr

from die1va_dask.errors import InputError
from die1va_dask.features.fields import FieldFeature, field_feature, without_equals
from die1va_dask.inputs.fields.naming import AS_CATEGORIES, find_header
from die1va_dask.inputs.labels.reading import NO_NAME, Labels
from die1va_dask.tables.cells import NUMBER, TEXT, parse_cells
from die1va_dask.tables.numbers import ambiguous_number, is_of_numbers
from die1va_dask.tables.table import header_key
from die1va_dask.tables.text import fold, grouped, option, spelling_key, unify

_NOT_MEASURED = (-999, -9999, -99999)  # what census tables and GIS write for a gap
_NO_CATEGORY = {*NO_NAME, "unknown", *map(str, _NOT_MEASURED)}
_WHOLE_WITH_DECIMAL = re.compile(r"(-?\d+)[.,]0")  # pandas writes 12 so, in a column with gaps


@dataclass(frozen=True)
class Sheet:
    """Each sequence has an entry for each row. Rows of one tree are its models."""

    holder: object
    """What messages call it."""
    trees: Sequence[str]
    species: Sequence[str]
    columns: Mapping[str, Sequence[str]]

    @classmethod
    def of_labels(cls, labels: Labels) -> Self:
        rows = labels.trees.values()
        columns = {name: [row.fields[name] for row in rows] for name in labels.field_names}
        return cls(labels.path, list(labels.trees), [row.species for row in rows], columns)

    @classmethod
    def of_dataset(cls, dataset: xr.Dataset, holder: object) -> Self:
        columns = dict(zip(dataset["field"].values, dataset["fields"].values.T, strict=True))
        trees, species = dataset["tree_id"].values.tolist(), dataset["species"].values.tolist()
        return cls(holder, trees, species, _with_exported_columns(columns))

    def header(self, column: str) -> str | None:
        return find_header(column, self._headers_by_key.get(_key(column), ()))

    def categories(self, header: str) -> np.ndarray:
        """In small letters, and empty for a gap."""
        texts = ["" if fold(cell) in _NO_CATEGORY else fold(cell) for cell in self.columns[header]]
        codes = [m[1] if (m := _WHOLE_WITH_DECIMAL.fullmatch(text)) else text for text in texts]
        return np.array(unify(codes), object)

    def numbers(self, header: str) -> np.ndarray:
        """NaN for a gap. `refuse_other_than_numbers` says whether that is all there is to it."""
        values = self._parsed[header][0]
        return np.where(np.isfinite(values) & ~np.isin(values, _NOT_MEASURED), values, np.nan)

    def holds_numbers(self, header: str) -> bool:
        """Whether it is meant to, though some cells may be remarks."""
        kinds = self._parsed[header][1]
        words = [self.columns[header][row] for row in np.flatnonzero(kinds == TEXT).tolist()]
        count = int((kinds >= NUMBER).sum())
        return is_of_numbers(count, words) if words else count > 0

    def refuse_other_than_numbers(self, header: str, may_be_codes: bool) -> None:
        for row in np.flatnonzero(self._parsed[header][1] == TEXT)[:1]:
            other_way = f", or if these are codes, {option('use', header + AS_CATEGORIES)}"
            raise InputError(
                f"{self._quote(row, header)} is not a plain number, though the column is one of "
                f"numbers: correct or empty the cell{other_way if may_be_codes else ''}"
            )
        if self._has_ambiguous_numbers and (cell := self._ambiguous_cell([header])):
            raise InputError(
                f"{self._quote(cell[0], header)} could be a decimal or a thousand times as much: "
                "save the table with one decimal mark and no thousands separators"
            )

    def values(self, features: Sequence[FieldFeature]) -> np.ndarray:
        """Rows by features. Each value depends on its own cell alone, so nothing is learnt here.

        A category that is none of the features is 0 in them all, and a gap is NaN in them all.
        """
        matrix = np.empty((len(self.trees), len(features)))
        for column, places in grouped(range(len(features)), lambda p: features[p].column).items():
            header = self.header(column) or column
            keys = np.array(list(map(spelling_key, self.categories(header))))
            for place in places:
                if (category := features[place].category) is None:
                    matrix[:, place] = self.numbers(header)
                else:
                    matrix[:, place] = np.where(keys == "", np.nan, keys == spelling_key(category))
        return matrix

    def _ambiguous_cell(self, headers: Collection[str]) -> tuple[int, int] | None:
        """The other columns of numbers show which mark is the decimal mark."""
        numeric = [name for name, (_, kinds) in self._parsed.items() if TEXT not in kinds]
        values, kinds = (
            np.column_stack([self._parsed[name][part] for name in numeric]) for part in (0, 1)
        )
        used = np.array([name in headers for name in numeric])
        return ambiguous_number(values, kinds, used, np.ones_like(used))

    @cached_property
    def _has_ambiguous_numbers(self) -> bool:
        """Few sheets have, so this spares a look at the whole sheet for each column."""
        return self._ambiguous_cell(self.columns) is not None

    @cached_property
    def _headers_by_key(self) -> dict[str, list[str]]:
        return grouped(self.columns, _key)

    @cached_property
    def _parsed(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        return {
            name: parse_cells(pa.array(list(cells), pa.string()))
            for name, cells in self.columns.items()
        }

    def _quote(self, row: int, header: str) -> str:
        cell = self.columns[header][row][:40]
        return f"{self.holder}: {cell!r} for tree {self.trees[row]!r}, in column {header!r},"


def _key(header: str) -> str:
    return header_key(without_equals(header))


def _with_exported_columns(columns: dict[str, Sequence[str]]) -> dict[str, Sequence[str]]:
    """A table of features that die1va wrote has `field:bark=smooth` and so on, and no `bark`."""
    restored: dict[str, Sequence[str]] = {}
    for header, cells in columns.items():
        feature = field_feature(header)
        if feature is None or find_header(feature.column, columns):
            continue
        if feature.category is None:
            restored[feature.column] = cells
        else:
            so_far = restored.get(feature.column, [""] * len(cells))
            restored[feature.column] = [
                feature.category if cell in ("1", "1.0") else other
                for cell, other in zip(cells, so_far, strict=True)
            ]
    return columns | restored
