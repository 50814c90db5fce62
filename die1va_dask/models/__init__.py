"""Fitted models as plain data, and prediction from them."""
