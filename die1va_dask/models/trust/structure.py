"""Trees with too little structure to judge: poles, stumps and failed measurements.

Gaps are filled with medians, so such a tree can look the most ordinary of all.
"""

from dataclasses import dataclass

import numpy as np

_FEW_DEFINED = 0.05  # the quantile of the training trees that counts as having few values
_LEAST_KEPT = 0.5  # of as many values as those have
_SELDOM = 0.02
_SELDOM_IN_A_SPECIES = 0.2
_MANY_ZEROS = 0.15  # of the features that are seldom zero
_FEWEST_ZEROS = 2


@dataclass(frozen=True)
class Structure:
    """Its features are all that the model reads."""

    fewest_defined: float
    seldom_zero: np.ndarray
    """A mask of the features in which a zero means that something is absent, such as branches."""
    most_zeros: float

    @classmethod
    def of(cls, raw: np.ndarray, labels: np.ndarray) -> "Structure":
        """From training trees, of which a few may be poles themselves."""
        defined, zeros = np.isfinite(raw), raw == 0
        fewest = _LEAST_KEPT * np.quantile(defined.sum(axis=1), _FEW_DEFINED)
        seldom = zeros.sum(axis=0) <= _SELDOM * defined.sum(axis=0)
        for species in np.unique(labels):
            seldom &= zeros[labels == species].mean(axis=0) <= _SELDOM_IN_A_SPECIES
        usual = np.quantile(zeros[:, seldom].sum(axis=1), 1 - _SELDOM)
        most = max(_MANY_ZEROS * seldom.sum(), 2 * usual, _FEWEST_ZEROS - 1)
        return cls(max(float(fewest), 1.0), seldom, float(most))

    def lacking(self, raw: np.ndarray) -> np.ndarray:
        """A mask of the rows that have too little."""
        undefined = np.isfinite(raw).sum(axis=1) < self.fewest_defined
        return undefined | (((raw == 0) & self.seldom_zero).sum(axis=1) > self.most_zeros)
