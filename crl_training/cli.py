"""The `crl` command."""

from __future__ import annotations

import importlib
import sys

from crl_training.errors import CrlError, choose

_COMMANDS = {
    "train": "train an agent, or resume training one",
    "evaluate": "measure a checkpoint's win rate",
    "inspect": "write a page that shows a checkpoint's concepts and attention",
    "play": "play an episode in the terminal",
}
_IN_EXTRA = ("torch", "rich", "tensorboard", "matplotlib", "sklearn", "jinja2", "transformers")


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if not arguments or arguments[0] in ("-h", "--help"):
        lines = [f"  {name:10}{summary}" for name, summary in _COMMANDS.items()]
        print("usage: crl COMMAND [--help]", "", *lines, sep="\n")
        return 0 if arguments else 2
    try:
        command = choose("command", arguments[0], _COMMANDS)
        importlib.import_module(f"crl_training.commands.{command}").run(arguments[1:])
        return 0
    except KeyboardInterrupt:
        return 130
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in _IN_EXTRA:
            raise
        message = f"{error.name} is missing. Install cggt with its extra: pip install '.[crl]'"
    except (CrlError, OSError) as error:
        message = str(error)
    print(f"error: {message}", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
