"""Trees with too little structure to judge: poles, stumps and failed measurements.

Gaps are filled with ordinary values, so such a tree can look the most ordinary of all.
"""

from dataclasses import dataclass

import numpy as np

_FEW_DEFINED = 0.05  # the quantile of the training trees that counts as having few values
_LEAST_KEPT = 0.5  # of as many values as those have
_SELDOM = 0.02
_SELDOM_IN_A_SPECIES = 0.2
_MANY_ABSENT = 0.15  # of the features that are seldom absent


@dataclass(frozen=True)
class Structure:
    """Its masks are of all features that the model reads."""

    fewest_defined: float
    computed: np.ndarray
    """The features of our own, whose gaps mean that a part is absent, and not that it went
    unmeasured. In any feature a zero means so."""
    seldom_absent: np.ndarray
    most_absent: float

    @classmethod
    def of(
        cls, raw: np.ndarray, labels: np.ndarray, computed: np.ndarray, counted: np.ndarray
    ) -> "Structure":
        """From training trees, of which a few may be poles themselves. Only the features
        that are `counted` can show an absence."""
        defined, absent = np.isfinite(raw), _absent(raw, computed)
        fewest = _LEAST_KEPT * np.quantile(defined.sum(axis=1), _FEW_DEFINED)
        seldom = counted & (absent.sum(axis=0) <= _SELDOM * (defined | absent).sum(axis=0))
        seldom &= (defined & ~absent & (raw != 1)).any(axis=0)  # a category's 0 is no absence
        for species in np.unique(labels):
            seldom &= absent[labels == species].mean(axis=0) <= _SELDOM_IN_A_SPECIES
        usual = np.quantile(absent[:, seldom].sum(axis=1), 1 - _SELDOM)
        most = max(_MANY_ABSENT * seldom.sum(), 2 * usual, 1)
        return cls(max(float(fewest), 1.0), computed, seldom, float(most))

    def lacking(self, raw: np.ndarray) -> np.ndarray:
        """A mask of the rows that have too little."""
        absent = (_absent(raw, self.computed) & self.seldom_absent).sum(axis=1)
        return (np.isfinite(raw).sum(axis=1) < self.fewest_defined) | (absent > self.most_absent)


def _absent(raw: np.ndarray, computed: np.ndarray) -> np.ndarray:
    return (raw == 0) | (computed & ~np.isfinite(raw))
