"""The rule of the default's voters in version 0.1.0. Only saved models hold it."""

from dataclasses import dataclass

import numpy as np

from die1va_dask.scoring.gaussian import gaussian_kernel


@dataclass(frozen=True)
class SmoothRule:
    landmarks: np.ndarray
    gamma: float
    weights: np.ndarray
    """For the Gaussian bumps around the landmarks, the features and the intercept."""

    def judge(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Margins are about 0 for "other" and 1 for the species, but can overshoot."""
        bumps = gaussian_kernel(values, self.landmarks.astype(float), self.gamma)
        margin = (1 + np.column_stack([bumps, values, np.ones(len(values))]) @ self.weights) / 2
        vote = margin > 0.5
        return np.column_stack([~vote, vote]) * 1.0, np.column_stack([1 - margin, margin])
