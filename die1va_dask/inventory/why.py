"""`why`: the reasons for each name, as a table."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from die1va_dask.errors import InputError
from die1va_dask.estimators.blockwise import for_each_block
from die1va_dask.models.reading.portrait import in_words
from die1va_dask.models.reading.reasons import Explainer, Reasons, leading_pair

if TYPE_CHECKING:
    from die1va_dask.estimators.base import StagedClassifier


def why(model: "StagedClassifier", X: Any) -> pd.DataFrame:
    """Give the three traits that did most for each sample's name, against the runner-up.

    A *trait* is a feature together with its near-copies. One that does not speak for the name is
    left out. The reasons tell what the model used, and not what causes a species' shape.

    Parameters
    ----------
    model : classifier
        One of this package's fitted classifiers.
    X : array-like, DataFrame, feature store or its ``features`` array
        Raw features, as for the model's ``predict``.

    Returns
    -------
    DataFrame
        One row for each reason, a sample's strongest first, with these columns:

        - ``row``: the sample's position in `X`.
        - ``species``, ``runner_up``: its two most probable species.
        - ``rank``: 1 for its strongest reason.
        - ``trait``, ``meaning``, ``unit``: the feature's name, and what it measures.
        - ``value``: the sample's own.
        - ``typical``, ``runner_up_typical``: the two species' medians in training. A model saved
          without them compares with the median of all its trees, and gives NaN here.
        - ``effect``: about how far the log odds of the two species would fall if the trait had
          the runner-up's typical value.

    Raises
    ------
    InputError
        If the model is not one of this package's, or is not fitted.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from die1va_dask import CompactClassifier, why
    >>> species = np.repeat(["beech", "oak"], 21)
    >>> X = pd.DataFrame({"furrows": [*np.linspace(0, 2, 21), *np.linspace(6, 10, 21)]})
    >>> model = CompactClassifier().fit(X, species)
    >>> reasons = why(model, pd.DataFrame({"furrows": [7.5]}))
    >>> reasons[["species", "runner_up", "trait", "value", "typical", "runner_up_typical"]].round(1)
      species runner_up    trait  value  typical  runner_up_typical
    0     oak     beech  furrows    7.5      8.0                1.0
    """
    if not hasattr(model, "ensemble_"):
        raise InputError(f"only die1va's own fitted classifiers can say why, not {model!r:.60}")
    portrait = getattr(model, "portrait_", None)
    explainer = Explainer(model.ensemble_, portrait)

    def explain(raw: np.ndarray) -> tuple[np.ndarray, ...]:
        pairs = leading_pair(model.ensemble_.judge(raw)[0])
        return pairs, *explainer.reasons(raw, pairs)

    parts = for_each_block(explain, model.used_blocks(X))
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
