"""The catalogue of structural features, one module per family."""
