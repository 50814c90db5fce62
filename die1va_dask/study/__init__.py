"""Studies: settings, the cohort, folds, the task graph, resuming and the cube."""
