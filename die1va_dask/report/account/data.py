"""Which trees and features a study had, and which it left out."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import xarray as xr

from die1va_dask.features.catalogue import feature_families, shape_feature_families
from die1va_dask.features.fields import FIELD, columns_of, field_features
from die1va_dask.inputs.contents import RATIO, from_columns
from die1va_dask.report.tables.trees import tree_codes
from die1va_dask.report.wording import in_words, trees_noun
from die1va_dask.tables.text import counted

_MOST_NAMED = 12
_REASONS = {
    "no label": "without a species label",
    "every feature is zero or missing": "whose features were all zero or missing",
    r"a species (.*)": r"of a species \1",
    r"TreeHeight up to (.*)": r"no taller than \1 m",
    r"NumberBranches up to (.*)": r"with at most \1 branches",
    r"([^=]*)=": r"with no value of \1",
    r"([^=]*)=(.*)": r"whose \1 was \2",
}
_NOTE_OF_UNUSED = re.compile(r"Not features \((?!text|empty|unnamed).*?\): (.*)")


def data_sentences(cube: xr.Dataset) -> Iterator[str]:
    yield from _trees(cube)
    yield from _left_out(cube)
    kinds = "; ".join(_feature_kinds(cube))
    yield f"Each tree was described by {counted(cube.sizes['feature'], 'feature')}: {kinds}."
    yield from _features_left_out(cube)


def _trees(cube: xr.Dataset) -> Iterator[str]:
    trees, samples = cube.attrs["trees"], cube.sizes["sample"]
    counts = Counter(cube["species"].values[tree_codes(cube)[1]].tolist())
    each = ", ".join(f"{name}: {count:,}" for name, count in counts.most_common())
    if len(counts) > _MOST_NAMED:
        each = f"from {min(counts.values()):,} to {max(counts.values()):,} trees of each"
    noun = trees_noun(cube.attrs["simulated"])
    yield f"We classified {trees:,} {noun} of {len(counts)} species ({each})."
    if samples > trees:
        yield (
            f"The trees had {samples:,} models in all; a tree's models always shared a fold, and "
            "their probabilities were averaged, so that each tree counted once."
        )


def _left_out(cube: xr.Dataset) -> Iterator[str]:
    parts = list(map(_left_out_phrase, cube.attrs["left_out"]))
    if failures := len(cube.attrs["failures"]):
        noun = "scan" if cube.attrs["origin"] == "cloud" else "model"
        parts.append(f"{counted(failures, noun)} that could not be read or measured")
    yield f"We had first left out {in_words(parts)}." if parts else "No tree was left out."


def _left_out_phrase(entry: dict[str, Any]) -> str:
    reason = f"({entry['reason']})"
    for pattern, words in _REASONS.items():
        if match := re.fullmatch(pattern, entry["reason"]):
            reason = match.expand(words)
            break
    count = (entry["trees"], "tree") if entry["trees"] else (entry["samples"], "model")
    lost = in_words(entry["species"], most=_MOST_NAMED)
    return f"{counted(*count)} {reason}" + (f" (which removed {lost})" if lost else "")


def _feature_kinds(cube: xr.Dataset) -> Iterator[str]:
    names, families = cube["feature"].values, cube["feature_family"].values
    counts = Counter(families.tolist())
    models = "quantitative structure models"
    if cube.attrs["origin"] == "cloud":
        models += " computed from laser scans"
    catalogues = {
        f"of {models}, after the catalogue of Hartikainen (2020)": set(feature_families()),
        "of tree shape computed from laser scans": set(shape_feature_families()),
    }
    measured = int((~from_columns(families)).sum())
    for words, whole in catalogues.items():
        if own := [family for family in counts if family in whole]:
            only = f", from the families {in_words(own)} only" if len(own) < len(whole) else ""
            measured -= (count := sum(map(counts.__getitem__, own)))
            yield f"{counted(count, 'measure')} {words}{only}"
    if measured:
        yield f"{measured:,} measured from the trees' files"
    if columns := counts["column"]:
        named = f" ({', '.join(names[families == 'column'])})" if columns <= _MOST_NAMED else ""
        yield f"{counted(columns, 'column')} of a table{named}"
    if counts[RATIO]:
        yield f"{counted(counts[RATIO], 'ratio')} that we added, one for each pair of those columns"
    if counts[FIELD]:
        records = in_words(columns_of(field_features(names)), most=_MOST_NAMED)
        yield f"{counts[FIELD]:,} from the field records of {records}"


def _features_left_out(cube: xr.Dataset) -> Iterator[str]:
    # A cube knows of the columns that never became features only through its notes.
    notes = map(_NOTE_OF_UNUSED.fullmatch, cube.attrs["notes"])
    if unused := [note[1] for note in notes if note]:
        yield f"These columns of the table were not used as features: {', '.join(unused)}."
    if patterns := cube.attrs["settings"]["exclude_features"]:
        kinds = (
            "change when a tree is turned" if each == "compass" else f"match {each}"
            for each in patterns
        )
        ratios = ", nor any ratio built on them" * (RATIO in cube["family"].values)
        yield f"No method was given the features that {in_words(kinds, 'or')}{ratios}."
