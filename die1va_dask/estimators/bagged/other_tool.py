"""Trees as another tool might have measured them, to calibrate the vote that such trees get."""

import numpy as np

from die1va_dask.features.reliability import reliability
from die1va_dask.preparation.training import Training

VERSIONS = 4
"""Of each tree."""


def remeasured(
    training: Training, features: np.ndarray, rows: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Normal scores with errors, as features by rows. A row's `VERSIONS` are side by side.

    A score has a variance of 1, and its error has the share of that which is not reliable.
    """
    assert training.names is not None
    reliabilities = reliability(training.names[training.columns])[features]
    spreads = np.sqrt(1 - reliabilities, dtype=np.float32)
    scores = training.matrix.scores(features, np.repeat(rows, VERSIONS))
    return scores + spreads[:, None] * rng.standard_normal(scores.shape, np.float32)
