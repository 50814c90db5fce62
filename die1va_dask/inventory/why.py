"""`why`: the reasons for each name, as a table."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from die1va_dask.errors import InputError
from die1va_dask.models.reading.portrait import in_words
from die1va_dask.models.reading.reasons import Explainer, Reasons, leading_pair

if TYPE_CHECKING:
    from die1va_dask.estimators.base import StagedClassifier


def why(model: "StagedClassifier", X: Any) -> pd.DataFrame:
    """For each row of `X`, the three traits that did most for its name against the runner-up.

    One row per reason, the strongest first. `row` is a position in `X`, and `effect` is about how
    far the log odds of the two species would fall if the trait had the runner-up's typical value.
    A trait that does not speak for the name is left out. A model saved without typical values
    compares with the median of all its trees, and gives NaN for them.
    """
    if not hasattr(model, "ensemble_"):
        raise InputError(f"only die1va's own fitted classifiers can say why, not {model!r:.60}")
    portrait = getattr(model, "portrait_", None)
    explainer, parts = Explainer(model.ensemble_, portrait), []
    for raw in model.used_blocks(X):
        pairs = leading_pair(model.ensemble_.judge(raw)[0])
        parts.append((pairs, *explainer.reasons(raw, pairs)))
    pairs, *rest = map(np.concatenate, zip(*parts, strict=True))
    reasons = Reasons(*rest)
    rows, ranks = np.nonzero(reasons.effects > 0)
    traits, (species, rivals) = reasons.traits[rows, ranks], pairs[rows].T
    cited = np.flatnonzero(np.bincount(traits))
    used, places = model.used_features_, cited.searchsorted(traits)
    names = [used[trait] for trait in cited]
    # Text is converted once for each trait and species, and not for each reason.
    words = pd.DataFrame(in_words(names), columns=["meaning", "unit"])
    classes = pd.Series(model.classes_).array
    typical = explainer.typical * (np.nan if portrait is None else 1)
    return pd.DataFrame(
        {
            "row": rows,
            "species": classes.take(species),
            "runner_up": classes.take(rivals),
            "rank": ranks + 1,
            "trait": pd.Series(np.array(names, object)).array.take(places),
            "meaning": words["meaning"].array.take(places),
            "unit": words["unit"].array.take(places),
            "value": reasons.values[rows, ranks],
            "typical": typical[species, traits],
            "runner_up_typical": typical[rivals, traits],
            "effect": reasons.effects[rows, ranks],
        },
        copy=False,
    )
