"""A tree's points, and what a file holds."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


@dataclass(frozen=True, eq=False)
class Cloud:
    name: str
    points: np.ndarray  # n × 3, float64, in metres; z is up


class Fragment(NamedTuple):
    """Points that were given as a tree, but cannot be measured as one."""

    name: str
    cause: str


class Trees(NamedTuple):
    clouds: list[Cloud]
    fragments: list[Fragment]
