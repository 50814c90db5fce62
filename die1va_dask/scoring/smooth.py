"""The default voter: ridge regression on its features and on Gaussian bumps around some trees."""

from dataclasses import dataclass

import numpy as np

from die1va_dask.scoring.gaussian import gaussian_kernel

_LANDMARKS = 200
_WIDTH = 0.8  # the bumps' gamma, times the number of features
_PENALTY = 0.15


@dataclass(frozen=True)
class SmoothRule:
    landmarks: np.ndarray
    gamma: float
    weights: np.ndarray
    """For the bumps, the features and the intercept."""

    @classmethod
    def fit(
        cls, values: np.ndarray, signs: np.ndarray, weights: np.ndarray, rng: np.random.Generator
    ) -> "SmoothRule":
        """Kernel ridge regression with a linear plus Gaussian kernel, at a cost linear in rows."""
        rows, size = values.shape
        picks = np.argsort(rng.exponential(size=rows) / weights)[:_LANDMARKS]
        landmarks, gamma = values[picks].astype(np.float32), _WIDTH / size
        terms = _terms(values, landmarks, gamma)
        bumps, diagonal = terms[picks, : len(picks)], np.arange(len(picks) + size)
        terms *= (roots := np.sqrt(weights))[:, None]
        system = terms.T @ terms
        system[: len(picks), : len(picks)] += _PENALTY * bumps
        system[diagonal, diagonal] += np.where(diagonal < len(picks), 1e-6, _PENALTY * size)
        return cls(landmarks, gamma, np.linalg.solve(system, (signs * roots) @ terms))

    def judge(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Margins are about 0 for "other" and 1 for the species, but can overshoot."""
        margin = (1 + _terms(values, self.landmarks, self.gamma) @ self.weights) / 2
        vote = margin > 0.5
        return np.column_stack([~vote, vote]) * 1.0, np.column_stack([1 - margin, margin])


def _terms(values: np.ndarray, landmarks: np.ndarray, gamma: float) -> np.ndarray:
    bumps = gaussian_kernel(values, landmarks.astype(float), gamma)
    return np.column_stack([bumps, values, np.ones(len(values))])
