"""Cleaning, scaling and folds: all that is fitted on training rows before a search."""
