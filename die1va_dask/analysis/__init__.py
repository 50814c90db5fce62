"""Metrics, traits and checks, as functions of arrays."""
