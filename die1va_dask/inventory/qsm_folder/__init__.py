"""Reconstructing point clouds into a folder of QSM files."""
