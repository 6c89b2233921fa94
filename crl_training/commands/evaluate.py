"""`crl evaluate`."""

import argparse
import json

from crl_training.commands.options import add_trial, read_trial


def run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("crl evaluate", description="Measure a checkpoint's win rate.")
    add_trial(parser, episodes=2000)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    options = parser.parse_args(arguments)
    checkpoint, trial = read_trial(options)
    from crl_training.evaluation import evaluate

    report = evaluate(checkpoint, trial)
    low, high = report["win_rate_interval"]
    line = (
        f"{trial.game}, {trial.split}: won {report['wins']} of {trial.episodes}, "
        f"{report['win_rate']:.1%} (95% interval: {low:.1%} to {high:.1%})"
    )
    print(json.dumps(report, indent=2) if options.json else line)
