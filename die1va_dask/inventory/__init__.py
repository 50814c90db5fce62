"""Naming trees with a saved model."""
