"""Cylinder models of trees: reading them, measuring them and simulating them."""
