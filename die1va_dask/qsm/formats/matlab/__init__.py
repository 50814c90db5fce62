"""MATLAB files, and the cylinder models in them."""
