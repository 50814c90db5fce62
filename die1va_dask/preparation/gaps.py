"""How many missing values a feature or a training row may have."""

from typing import NamedTuple

from die1va_dask.preparation.scaling import MOST_MISSING


class GapLimits(NamedTuple):
    feature: float
    """The share of the rows that a feature may miss."""
    row: float
    """The share that a row may miss of the features that are seldom missing. Gaps in the other
    features never count against it, or rows would be lost for the features that were kept."""


PUBLISHED_GAPS = GapLimits(feature=MOST_MISSING, row=MOST_MISSING)

LENIENT_GAPS = GapLimits(feature=0.8, row=0.5)
"""A feature known for a fifth of the trees can still name those. A row that lacks most of what
nearly all others have is a failed measurement."""
