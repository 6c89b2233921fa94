"""The one family of errors that users can cause, and the way commands report them."""

import difflib
import sys
from collections.abc import Callable, Iterable

# Import name -> the extra that installs it.
_EXTRAS = {
    "robosuite": "train",
    "mujoco": "train",
    "numba": "train",
    "gymnasium": "train",
    "tensorboard": "train",
    "jinja2": "train",
    "matplotlib": "train",
    "rich": "train",
    "PIL": "train",
    "ray": "ray",
    "torch": "robot",
    "cv2": "robot",
    "pyrealsense2": "robot",
    "franky": "robot",
    "rosbags": "robot",
    "franky_sim": "sim",
    "imageio_ffmpeg": "sim",
    "rclpy": "ros-wheels",
}


class CggtError(Exception):
    """Something the user can mend. The message names the cause."""


class CheckpointError(CggtError):
    """A checkpoint is missing, damaged, foreign or too new."""


class InputError(CggtError, ValueError):
    """A frame, name or setting is not what was asked for."""


def unknown(kind: str, name: str, choices: Iterable[str]) -> str:
    """Word the complaint about a name that is not among the choices."""
    by_lower = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(name.lower(), by_lower, n=1)
    hint = f" Did you mean '{by_lower[close[0]]}'?" if close else ""
    return f"unknown {kind} '{name}'.{hint} Choose from: {', '.join(by_lower.values())}"


def choose(kind: str, name: str, choices: Iterable[str]) -> str:
    """Return the choice that `name` spells, in any letter case."""
    choices = list(choices)
    for choice in choices:
        if choice.lower() == name.strip().lower():
            return choice
    raise InputError(unknown(kind, name, choices))


def run_command(command: Callable[[], int | None]) -> int:
    """Run a command, turning what a user can cause into one line and an exit status."""
    try:
        return command() or 0
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
    except ModuleNotFoundError as error:
        extra = _EXTRAS.get((error.name or "").partition(".")[0])
        if extra is None:
            raise
        message = f"{error.name} is missing. In the checkout, run: pip install '.[{extra}]'"
    except (CggtError, OSError) as error:
        message = str(error)
    print(f"error: {message}", file=sys.stderr)
    return 1
