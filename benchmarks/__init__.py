"""The measurements behind docs/results.md. Run one as `python -m benchmarks.NAME`."""
