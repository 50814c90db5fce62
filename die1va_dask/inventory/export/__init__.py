"""The features as a table for other programs, with a dictionary of its columns."""
