"""Naming new trees with a saved model."""

from die1va_dask.inventory.naming.judging import needed_features
from die1va_dask.inventory.naming.predictions import Predictions
from die1va_dask.inventory.naming.trees import FIRST_COLUMNS, predict_trees
from die1va_dask.models.trust.judge import LEAST_TYPICALITY

__all__ = ["FIRST_COLUMNS", "LEAST_TYPICALITY", "Predictions", "needed_features", "predict_trees"]
