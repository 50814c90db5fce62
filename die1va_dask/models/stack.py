"""How the default of version 0.1.0 turned margins into probabilities. Only saved models hold it."""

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
