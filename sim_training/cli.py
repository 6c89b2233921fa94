"""The `cggt` command."""

import importlib
import sys
from importlib import metadata

from policy_core.errors import choose, run_command

_COMMANDS = {
    "train": ("train", "train a policy, or resume training one"),
    "evaluate": ("evaluate", "measure a checkpoint's success, return, masks and concepts"),
    "inspect": ("inspect", "write a page that shows what a policy saw and why it failed"),
    "preview": ("preview", "draw a task in a cell and score its teacher, before training"),
    "parts": ("parts", "write a task's objects as STL files, with a drawing of where they stand"),
    "export": ("export", "write a checkpoint as one ONNX file, which runs without torch"),
    "sweep": ("sweep", "train and judge a grid of runs, here or on a Ray cluster"),
    "report": ("report", "make tables and plots of a sweep"),
    "list": ("listing", "list the tasks, randomisation presets, methods and shipped checkpoints"),
}


def _dispatch(arguments: list[str]) -> int | None:
    if not arguments or arguments[0] in ("-h", "--help"):
        lines = [f"  {name:10}{summary}" for name, (_, summary) in _COMMANDS.items()]
        print("usage: cggt COMMAND [--help] | --version", "", *lines, sep="\n")
        return 0 if arguments else 2
    if arguments == ["--version"]:
        print("cggt", metadata.version("cggt"))
        return 0
    module, _ = _COMMANDS[choose("command", arguments[0], _COMMANDS)]
    return importlib.import_module(f"sim_training.commands.{module}").run(arguments[1:])


def main(arguments: list[str] | None = None) -> int:
    return run_command(lambda: _dispatch(sys.argv[1:] if arguments is None else arguments), "train")


if __name__ == "__main__":
    sys.exit(main())
