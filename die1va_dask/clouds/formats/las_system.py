"""The coordinate system and the units that a LAS file declares, in its WKT or GeoTIFF keys."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from die1va_dask.errors import InputError

# GeoTIFF's keys
_MODEL, _PROJECTION, _LINEAR_UNIT, _VERTICAL_SYSTEM, _VERTICAL_UNIT = 1024, 3072, 3076, 4096, 4099
_GEOGRAPHIC_SYSTEM = 2048
_UNPROJECTED_MODELS = (2, 3)  # Geographic and geocentric
_UNDEFINED, _USER_DEFINED = 0, 32767
# GeoTIFF's own codes for heights, which name no unit and mean other things to EPSG
_OLD_VERTICAL_CODES = range(5000, 5200)
_UNPROJECTED = "its coordinates are in degrees or geocentric; project it to a map in metres first"

Units = tuple[float | None, float | None]  # Metres in a unit across and in one up, if declared


def metres_per_unit(header: Any) -> np.ndarray:
    """For x, y and z. Heights with no unit of their own share that of x and y."""
    wkt, keys = _declarations(header)
    across, up = _system_units(wkt) if wkt else (None, None)
    if across is None or up is None:
        keyed_across, keyed_up = _key_units(keys)
        across, up = across or keyed_across, up or keyed_up
    across = across or 1.0
    return np.array([across, across, up or across])


def declared_system(header: Any) -> str:
    """The system of x and y, as WKT or an EPSG code. Empty if the file says nothing of it.

    Keys that spell out a projection of their own, or only a unit, give a local system in that unit.
    """
    wkt, keys = _declarations(header)
    if wkt and _system_units(wkt)[0]:
        return wkt
    if (code := keys.get(_PROJECTION, _USER_DEFINED)) != _USER_DEFINED:
        with suppress(InputError):  # With a key for the unit, an unknown code does no harm.
            if _system_units(f"EPSG:{code}")[0]:
                return f"EPSG:{code}"
    metres, _ = _key_units(keys)
    if metres in (None, 1) and _PROJECTION not in keys:
        return ""
    return f'LOCAL_CS["The scan\'s own",UNIT["unit of the scan",{metres or 1}]]'


def _declarations(header: Any) -> tuple[str | None, dict[int, int]]:
    records = [*header.vlrs, *(header.evlrs or [])]
    wkt = next((each.string for each in records if "[" in getattr(each, "string", "")), None)
    keys = {
        key.id: key.value_offset
        for each in records
        for key in getattr(each, "geo_keys", [])
        if key.value_offset != _UNDEFINED
    }
    return wkt, keys


def _key_units(keys: dict[int, int]) -> Units:
    only_geographic = keys.keys() & {_MODEL, _PROJECTION, _LINEAR_UNIT, _GEOGRAPHIC_SYSTEM} == {
        _GEOGRAPHIC_SYSTEM
    }
    if keys.get(_MODEL) in _UNPROJECTED_MODELS or only_geographic:
        raise InputError(_UNPROJECTED)
    across = up = None
    if _LINEAR_UNIT in keys:
        across = _unit(keys[_LINEAR_UNIT])
    elif (code := keys.get(_PROJECTION, _USER_DEFINED)) != _USER_DEFINED:
        across, _ = _system_units(f"EPSG:{code}")
    code = keys.get(_VERTICAL_SYSTEM, _USER_DEFINED)
    if _VERTICAL_UNIT in keys:
        up = _unit(keys[_VERTICAL_UNIT])
    elif code != _USER_DEFINED and code not in _OLD_VERTICAL_CODES:
        _, up = _system_units(f"EPSG:{code}")
    return across, up


@lru_cache
def _unit(code: int) -> float:
    from pyproj.database import get_units_map

    for unit in get_units_map(auth_name="EPSG", category="linear").values():
        if unit.code == str(code):
            return unit.conv_factor
    raise InputError(f"its unit (code {code}) is no known length; save it in metres")


@lru_cache
def _system_units(description: str) -> Units:
    import pyproj  # Slow to load, and many files declare nothing.

    try:
        system = pyproj.CRS(description)
    except pyproj.exceptions.CRSError:
        raise InputError(
            f"its coordinate system {description[:40]!r} is unknown, and so is its unit; "
            "save it in metres, with a known system or none"
        ) from None
    if system.is_geographic or system.is_geocentric:
        raise InputError(_UNPROJECTED)
    metres = {axis.direction == "up": axis.unit_conversion_factor for axis in system.axis_info}
    return metres.get(False), metres.get(True)
