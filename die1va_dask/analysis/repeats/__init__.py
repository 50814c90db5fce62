"""Finding trees that are one tree under several ids."""
