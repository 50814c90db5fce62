"""What the module of a feature family declares."""

from collections.abc import Iterator
from enum import Flag, auto
from typing import TYPE_CHECKING, Protocol

import numpy as np

from die1va_dask.features.vocabulary import Description
from die1va_dask.qsm.measures.tables import Tables

if TYPE_CHECKING:
    from die1va_dask.features.cloud.survey import Survey


class Need(Flag):
    """What must be worked out of a tree before a family can measure it."""

    CYLINDERS = auto()  # the skeleton, branches and distributions of a QSM
    CROWN = auto()  # its crown attributes, which cost the most


class Family(Protocol):
    """A module with these three names. Families that share their sums may share a module."""

    NEEDS: Need

    def descriptions(self) -> Iterator[Description]:
        """Each feature's name, family, words and unit, and whether it turns with the tree."""

    def values(self, tables: Tables) -> np.ndarray:
        """The features of one tree. Flattened, they are in the order of `descriptions`."""


class ShapeFamily(Protocol):
    """The same for a point cloud. A `Survey` works out what is needed when it is first asked."""

    def descriptions(self) -> Iterator[Description]: ...

    def values(self, survey: "Survey") -> np.ndarray: ...
