"""Results as text."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import xarray as xr

from die1va_dask.analysis.metrics import known_mean, share
from die1va_dask.report.choosing import scored_methods
from die1va_dask.report.prose import comparison_sentences, unchecked_size
from die1va_dask.report.tables import comparison_table, features_table, traits_table
from die1va_dask.report.wording import (
    dropped_sentences,
    gap,
    left_out_sentence,
    percent,
    signed,
    span,
    trees_noun,
    with_interval,
)
from die1va_dask.study.names import SIZE_ONLY

_TRAITS_SHOWN = 3


def table(rows: Sequence[Sequence[object]]) -> Iterator[str]:
    """The first column to the left, the rest to the right."""
    cells = [list(map(str, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for first, *rest in cells:
        aligned = (cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True))
        yield "  " + "  ".join([first.ljust(widths[0]), *aligned]).rstrip()


def confusion_lines(counts: np.ndarray, names: Iterable[str]) -> Iterator[str]:
    """True species down, named species across, with the accuracy in the corner."""
    names = list(names)
    if sum(map(len, names)) > 60:
        columns = [str(number) for number in range(1, len(names) + 1)]
        names = [f"{number} {name}" for number, name in zip(columns, names, strict=True)]
    else:
        columns = names
    hits, digits = counts.diagonal(), int(bool((counts % 1).any()))
    recall, ppv = share(hits, counts.sum(axis=1)), share(hits, counts.sum(axis=0))
    rows = [["true \\ named", *columns, "producer accuracy"]]
    for name, row, own in zip(names, counts, recall, strict=True):
        rows.append([name, *(f"{count:.{digits}f}" for count in row), percent(own)])
    yield from table([*rows, ["PPV", *map(percent, ppv), percent(hits.sum() / counts.sum())]])


def left_out_lines(left_out: list[dict], failures: int) -> Iterator[str]:
    trees = sum(entry["trees"] for entry in left_out)
    species = sum(len(entry["species"]) for entry in left_out)
    files = f", and {failures:,} unreadable models" if failures else ""
    yield f"Left out: {trees:,} trees and {species} species{files}."
    for entry in left_out:
        yield f"  {left_out_sentence(entry)}"


def cube_lines(cube: xr.Dataset) -> Iterator[str]:
    attrs, settings = cube.attrs, cube.attrs["settings"]
    kind = trees_noun(attrs["simulated"])
    yield ""
    yield (
        f"{attrs['trees']:,} {kind} of {cube.sizes['species']} species, {cube.sizes['feature']:,} "
        f"features; {settings['folds']} folds x {settings['repeats']} repetition(s)."
    )
    yield from left_out_lines(attrs["left_out"], len(attrs["failures"]))
    yield from dropped_sentences(attrs["dropped_features"])
    scored = cube.isel(method=cube["method"].isin(scored_methods(cube)))
    if scored.sizes["method"]:
        yield from _method_lines(first := scored.isel(method=0))
        if first["voter_share"].any():
            yield from _trait_lines(cube, first["method"].item())
    if scored.sizes["method"] > 1:
        yield from _comparison_lines(scored)
    if unchecked := unchecked_size(cube):
        yield f"\nSize went unchecked. {unchecked}"
    for warning in attrs["warnings"]:
        yield f"\nWarning: {warning}"
    for name, error in zip(cube["method"].values, cube["error"].values, strict=True):
        if error:
            yield f"\nFAILED: {name}: {error}"
    if attrs.get("tracebacks"):
        yield 'Where each one failed is in open_results(RUN).attrs["tracebacks"].'


def _method_lines(one: xr.Dataset) -> Iterator[str]:
    names, attrs = one["species"].values, one.attrs
    recall = known_mean(one["producer_accuracy"].values, axis=0)
    worst = int(np.nan_to_num(recall, nan=2).argmin())
    yield f"\n{one['method'].item()}"
    for title, name in (
        ("Held-out accuracy", "accuracy"),
        ("Balanced accuracy", "balanced_accuracy"),
    ):
        value, interval = one[f"mean_{name}"].item(), one[f"{name}_interval"].values
        yield f"  {title}:  {with_interval(value, interval)}"
    commonest = percent(attrs["commonest_share"])
    yield f"  Commonest species:  {commonest} ({attrs['commonest_species']})"
    yield f"  Worst recall:       {percent(recall[worst])} ({names[worst]})"
    yield f"  Log loss:           {float(known_mean(one['log_loss'].values)):.3f}"
    apparent = percent(float(known_mean(one["apparent_accuracy"].values)))
    yield f"  Apparent accuracy:  {apparent} (optimistic: scored on the trees that it searched)"
    yield "\nConfusion matrix, held-out trees" + " (mean over repetitions)" * (
        one.sizes["repeat"] > 1
    )
    yield from confusion_lines(one["confusion"].mean("repeat").values, names)
    if one.sizes["stratum"]:
        yield "\nAccuracy within kinds of tree"
        parts = ("column", "value", "trees", "accuracy", "commonest")
        rows = [
            [f"{column}: {value or '(empty)'}", trees, percent(accuracy), percent(commonest)]
            for column, value, trees, accuracy, commonest in zip(
                *(one[f"stratum_{part}"].values for part in parts), strict=True
            )
        ]
        yield from table([["", "trees", "accuracy", "commonest species"], *rows])


def _trait_lines(cube: xr.Dataset, method: str) -> Iterator[str]:
    """The leading traits of each species, as the report ranks them."""
    traits = traits_table(cube, method)
    yield "\nMost chosen features" if traits is None else "\nTraits that do most on held-out trees"
    if traits is None:
        traits = features_table(cube, method)
    rows = [["", "folds", "differs", "follows size"]]
    for name, stability in cube["stability"].sel({"method": method}).to_pandas().items():
        how_stable = "unknown" if np.isnan(stability) else f"{stability:.2f}"
        rows.append([f"{name} (stability {how_stable})", "", "", ""])
        for trait in traits[traits["species"] == name].head(_TRAITS_SHOWN).itertuples():
            chosen, with_size = f"{trait.selection_frequency:.0%}", signed(trait.size_correlation)
            rows.append([f"  {trait.feature}", chosen, trait.differs or "-", with_size])
    yield from table(rows)


def _comparison_lines(cube: xr.Dataset) -> Iterator[str]:
    first = cube["method"].values[0]
    comparison = comparison_table(cube)
    yield f"\nMethods on the same folds, the most accurate first; the difference is from {first}"
    rows = [["", "held out", "95% interval", "sd", "balanced", "difference", "apparent", "seconds"]]
    for name in comparison["method"]:
        one = cube.sel({"method": name, "other": first})
        difference = one["accuracy_difference"].item(), one["accuracy_difference_interval"].values
        rows.append(
            [
                "size alone (size-only)" if name == SIZE_ONLY else name,
                percent(one["mean_accuracy"].item()),
                span(one["accuracy_interval"].values),
                percent(one["accuracy_sd"].item()),
                percent(one["mean_balanced_accuracy"].item()),
                "" if name == first else gap(*difference),
                percent(float(known_mean(one["apparent_accuracy"].values))),
                f"{one['mean_seconds'].item():.1f}",
            ]
        )
    for line, verdict in zip(table(rows), ["", *comparison["verdict"]], strict=True):
        yield f"{line}  {verdict}".rstrip()
    yield "\n" + " ".join(comparison_sentences(cube, comparison))
