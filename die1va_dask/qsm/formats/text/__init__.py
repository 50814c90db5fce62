"""Cylinder models in text files."""
