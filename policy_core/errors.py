"""The one family of errors that users can cause, and the way commands report them."""

import difflib
import sys
from collections.abc import Callable, Iterable

# Each extra, and the names under which its packages are imported.
_EXTRAS = {
    "train": "torch robosuite mujoco numba gymnasium PIL rich tensorboard matplotlib "
    "jinja2 rosbags trimesh pydantic_settings imageio_ffmpeg onnx onnxscript onnxruntime "
    "mcap pyrealsense2",
    "robot": "torch cv2 pyrealsense2 franky rosbags PIL xacro yourdfpy trimesh onnxruntime mcap",
    "lerobot": "pyarrow",
    "sim": "franky_sim",
    "ray": "ray",
    "ros-wheels": "rclpy rcl_interfaces std_msgs std_srvs sensor_msgs geometry_msgs "
    "diagnostic_msgs visualization_msgs builtin_interfaces rosgraph_msgs",
}


class CggtError(Exception):
    """Something the user can mend. The message names the cause."""


class CheckpointError(CggtError):
    """A checkpoint is missing, damaged, foreign or too new."""


class InputError(CggtError, ValueError):
    """A frame, name or setting is not what was asked for."""


class UnknownNameError(InputError):
    """A name is not among its choices."""

    def __init__(self, message: str, name: str = "") -> None:
        super().__init__(message)
        self.name = name


def unknown(kind: str, name: str, choices: Iterable[str]) -> str:
    """Word the complaint about a name that is not among the choices."""
    by_lower = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(name.lower(), by_lower, n=1)
    close = close or [choice for choice in by_lower if name.lower() in choice.split("_")]
    hint = f" Did you mean '{by_lower[close[0]]}'?" if close else ""
    return f"unknown {kind} '{name}'.{hint} Choose from: {', '.join(by_lower.values())}"


def choose(kind: str, name: str, choices: Iterable[str]) -> str:
    """Return the choice that `name` spells, in any letter case."""
    choices = list(choices)
    for choice in choices:
        if choice.lower() == name.strip().lower():
            return choice
    raise UnknownNameError(unknown(kind, name, choices), name)


def run_command(command: Callable[[], int | None], role: str = "robot") -> int:
    """Run a command, turning what a user can cause into one line and an exit status.

    `role` is the command's own extra, named in place of any other that would do.
    """
    try:
        return command() or 0
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
    except ModuleNotFoundError as error:
        missing = (error.name or "").partition(".")[0]
        extras = [extra for extra, names in _EXTRAS.items() if missing in names.split()]
        if not extras:
            raise
        extra = role if role in (*extras, "all") else extras[0]
        message = f"{missing} is missing. Install cggt with its extra: pip install '.[{extra}]'"
        if extras == ["ros-wheels"]:
            message += ". If ROS 2 is installed, source it instead"
    except (CggtError, OSError) as error:
        message = str(error)
    print(f"error: {message}", file=sys.stderr)
    return 1
