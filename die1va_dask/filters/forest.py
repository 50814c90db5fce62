"""The contribution rate of a random forest (Shimazaki 2013, Eq. 3.1)."""

from typing import Any

import numpy as np


def contribution_rates(forest: Any) -> np.ndarray:
    """Percent of the samples at splitting nodes that meet each feature, averaged over trees."""
    rates = np.zeros(forest.n_features_in_)
    for member in forest.estimators_:
        splits = member.tree_.feature >= 0
        samples = member.tree_.weighted_n_node_samples[splits]
        np.add.at(rates, member.tree_.feature[splits], samples / samples.sum())
    return 100 * rates / len(forest.estimators_)
