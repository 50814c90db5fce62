"""The only place that knows schedulers, clusters and progress events."""
