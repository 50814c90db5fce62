"""The largest trees hold much of a plot's volume, and a model knows least about them."""

import numpy as np
import pandas as pd
from scipy.special import stdtr

_LARGE, _GIANT_ABOVE = 0.975, 0.99  # Quantiles of the labelled trees
_RARELY_SO_LARGE = 0.025
_LEAST_REACH = 1e-3
_LEAST_SPREAD = 0.1  # Of the logarithms of a species' sizes


def are_giants(measures: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """Which trees are larger, in some measure, than nearly all that are labelled."""
    frame = pd.DataFrame(measures)
    return (frame > frame[labelled].quantile(_GIANT_ABOVE)).any(axis=1).to_numpy()


def reach(measures: np.ndarray, labels: np.ndarray, species: int) -> np.ndarray:
    """Trees by species: 1 where the species grows so large, and falling towards 0 beyond that.

    No model says never, and one chance in a hundred that each great oak is a hazel would multiply
    the hazels' volume. Sizes are taken to be log-normal, which leaves a long tail.
    """
    logs = np.log(np.where(measures > 0, measures, np.nan))
    # Past nearly all labelled trees, the tails would only tell which species has the fewest.
    logs = np.minimum(logs, pd.DataFrame(logs[labels >= 0]).quantile(_LARGE).values)
    factors = np.ones((len(logs), species))
    for code in range(species):
        own = pd.DataFrame(logs[labels == code])
        count, mean, spread = own.count().values, own.mean().values, own.std().values
        scale = np.maximum(spread, _LEAST_SPREAD) * np.sqrt(1 + 1 / np.maximum(count, 1))
        larger = stdtr(count - 1, (mean - logs) / scale)
        factors[:, code] = np.fmin.reduce(larger / _RARELY_SO_LARGE, axis=1, initial=1)
    return np.maximum(factors, _LEAST_REACH)
