"""`crl inspect`."""

import argparse
import json
from pathlib import Path

from crl_training.commands.options import add_trial, read_trial


def run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        "crl inspect",
        description="Write a page with a t-SNE of the concepts, a probe, and attention.",
    )
    add_trial(parser, episodes=1000)
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("concepts.html"),
        metavar="FILE",
        help="default: concepts.html",
    )
    parser.add_argument("--json", action="store_true", help="print the probe as one JSON object")
    options = parser.parse_args(arguments)
    checkpoint, trial = read_trial(options)
    from crl_training.inspection.concepts import gather, probe
    from crl_training.inspection.page import render
    from crl_training.storage import write_atomically

    sample = gather(checkpoint, trial)
    scores = probe(sample)
    write_atomically(options.out, render(sample, trial, scores).encode())
    line = (
        f"The concepts tell the role in {scores['role']:.1%} of cases and the entity in "
        f"{scores['entity']:.1%}. See {options.out}"
    )
    print(json.dumps(scores, indent=2) if options.json else line)
