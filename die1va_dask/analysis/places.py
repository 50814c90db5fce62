"""Telling true positions from those of models that were each moved to the origin."""

import numpy as np

CENTRED_METRES = 2.0
"""Models that were each moved to the origin stand within this distance of it."""


def spread_of(places: np.ndarray) -> float:
    """The median distance from the middle, which a few stray positions do not change."""
    return float(np.median(np.hypot(*(places - np.median(places, axis=0)).T)))
