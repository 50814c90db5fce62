"""What a study found, in sentences that the report and the terminal share."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from die1va_dask.analysis.comparison import LEVEL
from die1va_dask.report.choosing import one_method, scored_methods, size_was_checked
from die1va_dask.report.tables import confusion_table
from die1va_dask.report.tables.comparison import TIED, WORSE, tree_groups
from die1va_dask.report.wording import in_words, percent, trees_noun, with_interval
from die1va_dask.study.names import SIZE_ONLY

_MOST_NAMED = 12


def answer(cube: xr.Dataset) -> str:
    """The held-out accuracy, what to compare it with, and the species that does worst."""
    names, attrs = scored_methods(cube), cube.attrs
    if not names:
        if (cube["status"] == "failed").all():
            return "Every method failed, so there is no accuracy to report."
        return "No fold has finished yet, so there is no accuracy to report."
    one = one_method(cube, None)
    accuracy = with_interval(one["mean_accuracy"].item(), one["accuracy_interval"].values)
    rivals = f"{percent(attrs['commonest_share'])} for always naming {attrs['commonest_species']}"
    if SIZE_ONLY in names[1:]:
        by_size = one_method(cube, SIZE_ONLY)["mean_accuracy"].item()
        rivals += f" and {percent(by_size)} for size alone"
    recall = confusion_table(cube).iloc[:-1, -1].to_numpy(float)
    worst, noun = np.nanargmin(recall), trees_noun(attrs["simulated"])
    weakest = f"it does worst on {cube['species'].values[worst]}, at {percent(recall[worst])}"
    return (
        f"On {noun} like these, {names[0]} names {accuracy} of held-out trees rightly"
        f"{'' if one['status'] == 'complete' else ' so far'}, against {rivals}; "
        f"{weakest if recall[worst] < 1 else 'it misnames none'}."
    )


def comparison_sentences(cube: xr.Dataset, comparison: pd.DataFrame) -> Iterator[str]:
    """From the `comparison_table`: the best method, and which cannot be told from it."""
    if len(comparison) < 2:
        return
    if not comparison["verdict"].any():
        yield "Not every method has named every tree yet, so it is too early to say which is best."
        return
    best, rest = comparison.iloc[0], comparison.iloc[1:]
    shared = ", a figure that it shares" * bool(np.isclose(rest["behind_best"].min(), 0))
    yield (
        f"The most accurate of the {len(comparison):,} methods is {best['method']}, at "
        f"{percent(best['accuracy'])}{shared}."
    )
    tied, worse = (rest["method"][rest["verdict"] == each].tolist() for each in (TIED, WORSE))
    yield f"Allowing for its having been picked as the best, {_verdicts(tied, worse)}."
    groups = tree_groups(cube)
    # Even if every group favours one method, luck does so once in 2 ** (groups - 1) studies.
    if groups is not None and 0.5 ** groups.max() > LEVEL:
        yield f"With only {groups.max() + 1} groups, no lead can be told from luck, however large."


def _verdicts(tied: list[str], worse: list[str]) -> str:
    if not tied:
        return f"it is clearly better than {worse[0] if len(worse) == 1 else 'every other'}"
    if len(tied) == 1:
        text = f"{tied[0]} cannot be told from it"
    elif worse and len(tied) <= _MOST_NAMED:
        text = f"{len(tied)} cannot be told from it: {in_words(tied)}"
    elif worse:
        text = f"{len(tied):,} cannot be told from it, of which the least accurate is {tied[-1]}"
    else:
        text = "none of the others can be told from it"
    if len(worse) == 1:
        return f"{text}. Only {worse[0]} is clearly worse"
    return f"{text}. The other {len(worse):,} are clearly worse" if worse else text


def unchecked_size(cube: xr.Dataset) -> str:
    """Empty if size was checked. Else what that means, and how to check it."""
    if size_was_checked(cube) or not scored_methods(cube):
        return ""
    if cube.attrs["settings"]["size"]:
        remedy = f"That takes results from the method {SIZE_ONLY}."
    else:
        remedy = "To find out, name the features that measure size with --size COL,COL."
    return (
        f"The species may differ mainly in size, which would not carry to another stand. {remedy}"
    )
