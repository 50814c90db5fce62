"""Which trees have a true position, and in which coordinate system."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from die1va_dask.analysis.places import CENTRED_METRES, are_spread_out

if TYPE_CHECKING:
    from pyproj import CRS

_FAR_METRES = 1000.0  # From the origin. No tree there belongs to a stand that lies further away.
_UTM_NORTH, _UTM_SOUTH = 32600, 32700  # EPSG codes, less the zone
_SAME_NAME_CONFIDENCE, _EQUIVALENT_CONFIDENCE = 25, 70  # How PROJ grades a match


class Layer(NamedTuple):
    """Trees whose positions can be drawn together."""

    system: "CRS | None"
    """Of x and y alone. None if their files declare none."""
    rows: np.ndarray

    @property
    def system_name(self) -> str:
        if self.system is None:
            return "no declared system"
        return "a system of the scans' own" if self.system.is_engineering else self.system.name

    @property
    def metres_per_unit(self) -> float:
        return 1 if self.system is None else self.system.axis_info[0].unit_conversion_factor

    def coordinates(self, trees: pd.DataFrame) -> np.ndarray:
        """Its trees by x and y, in the system's own unit. Elsewhere positions are in metres."""
        return trees[["x", "y"]].to_numpy(float)[self.rows] / self.metres_per_unit


def to_utm(degrees: np.ndarray) -> tuple[np.ndarray, "CRS"]:
    """Longitudes and latitudes of WGS 84 as metres in their median's zone; NaN if too far off."""
    from pyproj import CRS, Transformer

    longitude, latitude = np.nanmedian(degrees, axis=0)
    zone = int((longitude + 180) // 6) % 60 + 1
    system = CRS.from_epsg((_UTM_NORTH if latitude >= 0 else _UTM_SOUTH) + zone)
    projection = Transformer.from_crs("EPSG:4326", system, always_xy=True)
    metres = np.column_stack(projection.transform(degrees[:, 0], degrees[:, 1]))
    return np.where(np.isfinite(metres), metres, np.nan), system


def placed(trees: pd.DataFrame) -> np.ndarray:
    """Marks the trees that have a position and were not moved to the origin."""
    places = trees[["x", "y"]].to_numpy(float)
    if not are_spread_out(places):
        return np.zeros(len(trees), bool)
    known = np.isfinite(places).all(axis=1)
    from_origin = np.hypot(*places.T)
    if np.median(from_origin[known]) > _FAR_METRES:
        known &= from_origin > CENTRED_METRES
    return known


def layers_of(trees: pd.DataFrame, dataset: xr.Dataset) -> list[Layer]:
    """The placed trees by their coordinate system, the commonest first."""
    declared, usable = text_by_tree(dataset, "crs", trees["tree_id"]), placed(trees)
    systems: list[CRS | None] = []
    numbers = np.full(len(trees), -1)
    for description in dict.fromkeys(declared[usable]):
        system = _horizontal_system(description) if description else None
        if system not in systems:
            systems.append(system)
        numbers[usable & (declared == description)] = systems.index(system)
    layers = [Layer(system, np.flatnonzero(numbers == n)) for n, system in enumerate(systems)]
    return sorted(layers, key=lambda layer: -len(layer.rows))


def text_by_tree(dataset: xr.Dataset, variable: str, tree_ids: pd.Series) -> np.ndarray:
    """From each tree's first model. Empty where the store lacks the tree or the variable."""
    if variable not in dataset:
        return np.full(len(tree_ids), "", object)
    texts = pd.Series(dataset[variable].values, dataset["tree_id"].values, object)
    return texts[~texts.index.duplicated()].reindex(tree_ids, fill_value="").to_numpy(object)


def _horizontal_system(description: str) -> "CRS":
    """In its registered form if it has one, since programs spell one system in many ways."""
    from pyproj import CRS

    system = CRS(description)
    while system.is_compound or system.is_bound:
        inner = system.sub_crs_list[0] if system.is_compound else system.source_crs
        assert inner is not None
        if system.is_bound and not inner.is_compound and inner.to_authority() is None:
            return system  # Only its own shift ties an unknown datum to the Earth.
        system = inner
    if system.is_projected and len(system.axis_info) > 2:
        system = system.to_2d()
    for match in system.list_authority(min_confidence=_SAME_NAME_CONFIDENCE):
        registered = CRS.from_authority(match.auth_name, match.code)
        if match.confidence >= _EQUIVALENT_CONFIDENCE or _alike_but_for_order(system, registered):
            return registered
    return system


def _alike_but_for_order(one: "CRS", other: "CRS") -> bool:
    """Many grids are registered with the northing first, which no scan's x is."""
    axes, other_axes = (
        {(axis.direction, axis.unit_conversion_factor) for axis in each.axis_info}
        for each in (one, other)
    )
    same_projection = one.coordinate_operation == other.coordinate_operation
    return one.is_projected and same_projection and one.datum == other.datum and axes == other_axes
