"""How hard each feature is to explain, so that the simpler of two equally good ones can be kept."""

from collections.abc import Iterable
from functools import cache

import numpy as np

from die1va_dask.features.catalogue import describe, feature_names, shape_feature_names

_MOST_WORDS = 50  # about what a distance from a triangular distribution takes
_PER_DIVISION = 0.2


def complexity(names: Iterable[object]) -> np.ndarray:
    """From 0, the simplest, to 1 for each name.

    A feature of the catalogue counts by the words that it takes to describe. Any other column
    counts as simple, but a ratio of columns less so.
    """
    known = _of_catalogue()
    found = [known.get(name, _PER_DIVISION * name.count("/")) for name in map(str, names)]
    return np.minimum(found, 1.0)


@cache
def _of_catalogue() -> dict[str, float]:
    names = feature_names() + shape_feature_names()
    return {name: len(describe(name).text.split()) / _MOST_WORDS for name in names}
