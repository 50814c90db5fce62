"""A saved model as tables: its traits, and a compact model's points."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from die1va_dask.models.reading.effects import by_trait
from die1va_dask.models.reading.points import Points
from die1va_dask.models.reading.portrait import in_words

if TYPE_CHECKING:
    from die1va_dask.estimators.base import StagedClassifier

FIRST_COLUMNS = ("trait", "meaning", "unit")
LEVELS = ("low", "typical", "high")
_BELOW_ALL = -1e99  # where a first range begins, so that a spreadsheet's LOOKUP finds it


def traits_table(model: "StagedClassifier") -> pd.DataFrame:
    """One row per trait, the most important first. Without a portrait, one per feature."""
    names = np.array(model.used_features_, object)
    portrait = getattr(model, "portrait_", None)
    columns: dict[str, Any] = {}
    if portrait is None:
        chosen = np.concatenate([voter.features for voter in model.ensemble_.voters])
        voters = np.bincount(chosen, minlength=len(names))
        order = np.argsort(-voters, kind="stable")
        columns["voters"] = voters[order]
    else:
        importances, leaders = (
            by_trait(portrait.importances, portrait.traits),
            np.unique(portrait.traits),
        )
        order = leaders[np.argsort(-importances[leaders], kind="stable")]
        copies: dict[int, list[str]] = {leader: [] for leader in order}
        for place in np.setdiff1d(np.arange(len(names)), leaders):
            copies[portrait.traits[place]].append(str(names[place]))
        columns["importance"] = importances[order].round(6)
        columns["features"] = np.bincount(portrait.traits)[order]
        for code, species in enumerate(model.classes_):
            for level, values in zip(LEVELS, portrait.ranges[:, code], strict=True):
                columns[f"{level}_{species}"] = values[order]
        columns["near_copies"] = ["; ".join(copies[leader]) for leader in order]
    meanings, units = zip(*in_words(names[order].tolist()), strict=True)
    return pd.DataFrame({"trait": names[order], "meaning": meanings, "unit": units, **columns})


def points_table(model: "StagedClassifier", table: Points) -> pd.DataFrame:
    """A tree gets the first row, and for each trait the last whose `from` its value reaches."""
    rows = [["", "", "", "every tree", np.nan, *table.start]]
    names = model.used_features_
    for name, words, cuts, points in zip(
        names, in_words(names), table.cuts, table.points, strict=True
    ):
        cases = [*_ranges_in_words(cuts.tolist()), "missing"]
        for case, low, own in zip(cases, [_BELOW_ALL, *cuts, np.nan], points, strict=True):
            rows.append([name, *words, case, low, *own])
    header = [*FIRST_COLUMNS, "range", "from", *(f"points_{name}" for name in model.classes_)]
    return pd.DataFrame(rows, columns=header)


def _ranges_in_words(cuts: list[float]) -> list[str]:
    if not cuts:
        return ["any value"]
    return [f"under {cuts[0]:.12g}", *(f"from {cut:.12g}" for cut in cuts)]
