"""Readers of each QSM file format."""
