"""Tree species from quantitative structure models, with DIE1VA feature selection on Dask."""
