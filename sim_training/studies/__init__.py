"""Comparisons of many runs: sweeps, and reports on them."""
