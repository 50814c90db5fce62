"""Speed and accuracy, measured beside the peers. Run `python -m benchmarks`."""
