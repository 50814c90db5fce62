"""Which features a sheet's columns give, and whether a sheet can give those of a model."""

from collections.abc import Iterable, Sequence

import numpy as np

from die1va_dask.errors import InputError
from die1va_dask.features.fields import FieldFeature, columns_of
from die1va_dask.inputs.fields.leaks import why_it_leaks
from die1va_dask.inputs.fields.naming import Use
from die1va_dask.inputs.fields.sheet import Sheet
from die1va_dask.tables.text import listing, option, spelling_key

MOST_CATEGORIES = 100
_OWN_COLUMNS = "the ids, species and groups cannot be features"
_LABELS = "--labels (in Python, as labels= to extract_features, or add to the DataFrame's columns)"


def choose_features(sheet: Sheet, uses: Iterable[Use]) -> list[FieldFeature]:
    """One for a column of numbers, and one for each category. Of two uses, the later counts."""
    chosen = {}
    for use in uses:
        if (header := sheet.header(use.column)) is None:
            as_typed = [name.replace(",", "") for name in sheet.columns]
            others = f"its other columns are {listing(as_typed, 12)}"
            remedy = others if sheet.columns else f"give a table that has it with {_LABELS}"
            raise InputError(
                f"{sheet.holder} has no column {use.column!r} to use ({_OWN_COLUMNS}): {remedy}"
            )
        chosen[header] = use.as_categories or not sheet.holds_numbers(header)
    return [each for header, kind in chosen.items() for each in _features(sheet, header, kind)]


def _features(sheet: Sheet, header: str, as_categories: bool) -> list[FieldFeature]:
    if as_categories:
        categories = sorted(set(sheet.categories(header)) - {""})
        features = [FieldFeature(header, category) for category in categories]
    else:
        sheet.refuse_other_than_numbers(header, may_be_codes=True)
        features = [FieldFeature(header)]
    if not features:
        problem = "is empty for these trees"
    elif leak := why_it_leaks(sheet, header, as_categories):
        problem = f"{leak}, so its accuracy would hold for no new tree"
    elif len(features) > MOST_CATEGORIES:
        problem = f"has {len(features):,} categories, and the limit is {MOST_CATEGORIES}"
    else:
        return features
    raise InputError(f"{sheet.holder}: column {header!r} {problem}: take it out of {option('use')}")


def require_features(sheet: Sheet | None, features: Sequence[FieldFeature]) -> None:
    """Refuse a sheet, or the lack of one, that cannot give a model's features."""
    lacking = [name for name in columns_of(features) if not (sheet and sheet.header(name))]
    if lacking:
        which = f"column{'s' * (len(lacking) > 1)} {listing(map(repr, lacking))}"
        where = f", which {sheet.holder} lacks" if sheet else ""
        raise InputError(
            f"the model needs the field {which}{where}: give a table of the trees' ids and "
            f"{listing(columns_of(features))} with {_LABELS}. It need not have species"
        )
    for column, category in features:
        if sheet and category is None:
            sheet.refuse_other_than_numbers(sheet.header(column) or column, may_be_codes=False)


def unseen_categories(sheet: Sheet, seen: Sequence[FieldFeature]) -> dict[str, np.ndarray]:
    """For each column of categories, each row's if it is not among `seen`, and else nothing."""
    unseen = {}
    for column in columns_of(each for each in seen if each.category is not None):
        if (header := sheet.header(column)) is None:
            continue  # An exported table has the categories as features already.
        known = {spelling_key(each.category or "") for each in seen if each.column == column}
        cells = sheet.categories(header)
        unseen[column] = np.where([spelling_key(cell) in known for cell in cells], "", cells)
    return unseen
