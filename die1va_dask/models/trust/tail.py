"""The share of held-out trees that reach a value, also beyond the greatest of them."""

from dataclasses import dataclass

import numpy as np

_MOST_POINTS = 400
_TAIL_SHARE = 0.25
_FEWEST_IN_TAIL = 5


@dataclass(frozen=True)
class Tail:
    """A new tree passes the greatest of n values once in n + 1 times, so few trees could call none
    rare. Beyond the greatest, the share therefore falls on: exponentially if many values tell how
    fast, and more slowly if few do."""

    values: np.ndarray
    """Ascending."""
    shares: np.ndarray
    length: float
    """How far beyond the greatest value the share falls by a factor of e."""
    steps: int
    """How many values told that."""

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray, shortest: float = 1e-9) -> "Tail":
        order = np.argsort(values, kind="stable")
        values, weights = values[order], weights[order] / weights.mean()
        shares = weights[::-1].cumsum()[::-1] / (len(values) + 1)
        tail = values[-max(_FEWEST_IN_TAIL, round(_TAIL_SHARE * len(values))) :]
        steps = max(len(tail) - 1, 1)
        length = max(float((tail - tail[0]).sum()) / steps, shortest)
        kept = np.unique(np.linspace(0, len(values) - 1, _MOST_POINTS).round().astype(int))
        kept = kept[np.unique(values[kept], return_index=True)[1]]  # a tie has its greatest share
        return cls(values[kept], shares[kept], length, steps)

    def share_reaching(self, values: np.ndarray) -> np.ndarray:
        beyond = np.maximum(values - self.values[-1], 0)
        fall = (1 + beyond / (self.steps * self.length)) ** -self.steps
        return np.interp(values, self.values, self.shares, left=1) * fall

    def reached_by(self, share: float) -> float:
        """The value that only this share reaches."""
        if share < self.shares[-1]:
            lengths = self.steps * ((self.shares[-1] / share) ** (1 / self.steps) - 1)
            return float(self.values[-1] + lengths * self.length)
        return float(np.interp(share, self.shares[::-1], self.values[::-1]))
