"""The commands behind every figure in the docs. Run one from the root: `python -m benchmarks.NAME`."""
