"""The measurements behind docs/results. Run one as `python -m benchmarks.NAME`."""
