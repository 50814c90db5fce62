"""Searches as generators of candidates. They know no Dask, no files and no classifier."""
