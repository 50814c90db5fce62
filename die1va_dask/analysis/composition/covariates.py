"""The ways in which labelled and unlabelled trees may differ, other than by species."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

_MAIN_AXES = 5
_AXES_FOR_SIZE = 2


class Covariates(NamedTuple):
    """Each has a row for each tree, in standard deviations."""

    sizes: np.ndarray
    axes: np.ndarray
    """The features' leading principal components."""
    dividing: np.ndarray
    """The one feature in which labelled and unlabelled trees differ most."""


def covariates_of(measures: np.ndarray, features: np.ndarray, labelled: np.ndarray) -> Covariates:
    """Trees differ most in size, so the first axes stand in for it where it is unknown."""
    scores = _normal_scores(features)
    dividing = scores[:, [abs(scores[labelled].sum(axis=0)).argmax()]]
    directions, spreads, _ = np.linalg.svd(scores, full_matrices=False)
    axes = _normal_scores(directions[:, spreads > 1e-6][:, :_MAIN_AXES])
    sizes = _normal_scores(measures[:, np.isfinite(measures).any(axis=0)])
    return Covariates(sizes if sizes.shape[1] else axes[:, :_AXES_FOR_SIZE], axes, dividing)


def _normal_scores(values: np.ndarray) -> np.ndarray:
    """Of the ranks within each column, and 0 for a gap."""
    frame = pd.DataFrame(values)
    return np.nan_to_num(ndtri((frame.rank() / (frame.count() + 1)).to_numpy(float)))
