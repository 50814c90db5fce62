"""A tree's points, and what a file holds."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from die1va_dask.clouds.faults import why_fragment
from die1va_dask.clouds.strays import without_strays
from die1va_dask.errors import InputError


@dataclass(frozen=True, eq=False)
class Cloud:
    name: str
    points: np.ndarray  # n × 3, float64, in metres; z is up

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        """So that a cloud serves wherever its points do."""
        return np.array(self.points, dtype, copy=copy)


@dataclass(frozen=True, eq=False)
class FoundTree:
    """A tree's points as they lie in its file's chunks, not yet joined or judged."""

    number: str  # Empty for the only tree of a file
    pieces: list[np.ndarray]
    is_clean: bool = False  # Whether it is one piece already, without strays
    flaw: str = ""  # Why it is no tree, if that is known already

    def points(self) -> np.ndarray:
        """Without strays. Raises InputError, with the cause, for a fragment."""
        if self.flaw:
            raise InputError(self.flaw)
        points = self.pieces[0] if self.is_clean else without_strays(np.concatenate(self.pieces))
        if cause := why_fragment(points):
            raise InputError(cause)
        return points


class Fragment(NamedTuple):
    """Points that were given as a tree, but cannot be measured as one."""

    name: str
    cause: str


class Trees(NamedTuple):
    clouds: list[Cloud]
    fragments: list[Fragment]
