"""`cggt report`."""

from __future__ import annotations

import argparse
from pathlib import Path


def run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        "cggt report", description="Make tables and plots of a sweep's finished runs."
    )
    parser.add_argument("folder", type=Path, metavar="DIR", help="the sweep's folder")
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: report/ in that folder")
    options = parser.parse_args(arguments)
    from sim_training.studies.report.pages import write_report

    print(write_report(options.folder, options.out or options.folder / "report"))
