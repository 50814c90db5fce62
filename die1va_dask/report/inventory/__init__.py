"""An inventory as one offline page."""

from die1va_dask.report.inventory.page import render_inventory

__all__ = ["render_inventory"]
