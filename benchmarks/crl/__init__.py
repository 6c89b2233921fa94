"""The runs behind docs/results/crl.md, and the page's tables."""

from pathlib import Path

RESULTS = Path(__file__).parents[1] / "results" / "crl"
