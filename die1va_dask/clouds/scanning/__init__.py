"""Simulated laser scans of a cylinder model, whose truth is known."""

from die1va_dask.clouds.scanning.scanners import scan_from_air, scan_from_ground
from die1va_dask.clouds.scanning.scene import Foliage

__all__ = ["Foliage", "scan_from_air", "scan_from_ground"]
