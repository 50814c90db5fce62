"""From the voters' margins to probabilities, by a logistic model."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax


@dataclass(frozen=True)
class Stack:
    slopes: np.ndarray
    """How far each kind of voter is trusted."""
    mixing: np.ndarray
    """Classes by classes, near the identity: one species' voters can speak against another."""
    bias: np.ndarray

    def logits(self, margins: np.ndarray) -> np.ndarray:
        return np.tensordot(self.slopes, margins, 1) @ self.mixing + self.bias

    def probabilities(self, votes: np.ndarray, margins: np.ndarray) -> np.ndarray:
        return softmax(self.logits(margins), axis=1)
