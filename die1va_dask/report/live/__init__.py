"""The live page: a run's progress, read from its events log while it goes."""

from die1va_dask.report.live.server import serving

__all__ = ["serving"]
