"""Studies: data in, folds, the task graph, resuming, and metrics."""
