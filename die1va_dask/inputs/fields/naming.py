"""How `--use` names a column, and which header that means."""

from collections.abc import Iterable
from typing import NamedTuple

from die1va_dask.errors import InputError
from die1va_dask.features.fields import FieldFeature, without_equals
from die1va_dask.tables.table import header_key
from die1va_dask.tables.text import fold, listing

AS_CATEGORIES = ":category"


class Use(NamedTuple):
    column: str
    as_categories: bool = False
    """Even if its cells are numbers, as codes are."""


def parse_uses(texts: Iterable[str]) -> list[Use]:
    uses = []
    for text in map(str.strip, texts):
        if text.lower().endswith(AS_CATEGORIES):
            uses.append(Use(text[: -len(AS_CATEGORIES)].strip(), True))
        else:
            uses.append(Use(text))
    return uses


def uses_behind(features: Iterable[FieldFeature]) -> list[Use]:
    """What would give such features again."""
    return list(dict.fromkeys(Use(each.column, each.category is not None) for each in features))


def find_header(column: str, headers: Iterable[str]) -> str | None:
    """An exact header wins; otherwise case, spaces, dots, commas and underscores do not matter."""
    spelt = {header: without_equals(header) for header in headers}
    for key in (str, fold, header_key):
        found = [header for header in spelt if key(spelt[header]) == key(without_equals(column))]
        if len(found) > 1:
            raise InputError(
                f"{column!r} could mean {listing(map(repr, found))}: give the exact name, "
                "or rename one"
            )
        if found:
            return found[0]
    return None
