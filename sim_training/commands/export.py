"""`cggt export`."""

import argparse
from pathlib import Path

from policy_core import load_policy
from policy_core.errors import InputError
from policy_core.io.checkpoint import locate
from policy_core.io.onnx_file import is_onnx
from sim_training.commands.episodes import warn_if_unfinished


def run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        "cggt export", description="Write a checkpoint as one ONNX file, which runs without torch."
    )
    parser.add_argument("checkpoint", help="a file, a run folder, or a task's name")
    parser.add_argument("--out", type=Path, metavar="FILE.onnx", help="default: TASK.onnx")
    options = parser.parse_args(arguments)
    if is_onnx(locate(options.checkpoint)):
        raise InputError(f"{options.checkpoint} is exported already")
    if options.out and not (is_onnx(options.out) and options.out.parent.is_dir()):
        raise InputError(f"--out must end in .onnx, in a folder that exists, not {options.out}")
    warn_if_unfinished(options.checkpoint)
    from policy_core.models.export import export

    policy = load_policy(options.checkpoint)
    out = options.out or Path(f"{policy.spec.task}.onnx")
    export(policy.networks, policy.training, out)
    print(out)
