"""Reads the HDF5 files of robosuite's recorder and of robomimic."""

from __future__ import annotations

import functools
import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError

import h5py
import numpy as np

from policy_core.errors import InputError
from policy_core.spec import CONTROL_HZ, Axis
from sim_training.demos.controllers import Controller, read_controller
from sim_training.demos.model_file import Layout, read_layout
from sim_training.simulator.task import AXES, Task

MOST_DEMOS, MOST_STEPS = 2000, 1_000_000
_LEAST_STEPS = 10
_TAKE_A_PART = ". --demos-count N takes only its first N"
_OLDEST, _NEWEST = (1, 2), (1, 5)
_LEAST_USE = 0.01  # Mean size of an action on an axis that was driven.


class Recorded(NamedTuple):
    """One demonstration. Each action was taken from the state in its row."""

    name: str
    states: np.ndarray
    actions: np.ndarray
    layout: Layout


@dataclass(frozen=True)
class Recording:
    path: Path
    environment: str
    controllers: list[Controller]
    """One for each arm."""
    demos: list[Recorded]

    @functools.cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(b"".join(demo.states.tobytes() for demo in self.demos)).hexdigest()

    @property
    def driven(self) -> set[Axis]:
        actions = np.concatenate([demo.actions for demo in self.demos])
        sizes = np.abs(actions).mean(0).reshape(len(self.controllers), -1).max(0)
        return {axis for axis, size in zip(AXES, sizes, strict=False) if size > _LEAST_USE}

    def check_is_of(self, task: Task, environment: str | None = None) -> None:
        """`environment` is another name that the user vouches for."""
        wanted = environment or task.environment or task.name
        wanted = wanted.rpartition(":")[2] if isinstance(wanted, str) else wanted.__name__
        if (self.environment, len(self.controllers)) != (wanted, task.arms):
            raise InputError(
                f"{self.path} shows {self.environment} with {len(self.controllers)} arm(s), "
                f"not {wanted} with {task.arms}. If its scene is this task's, give "
                f"--demos-environment {self.environment}"
            )


def read_recording(file: str, count: int | None = None) -> Recording:
    """Its first `count` demonstrations, or all."""
    path = Path(file).expanduser()
    if not path.is_file():
        raise InputError(f"there is no file of demonstrations at {path}")
    return _read(path, path.stat().st_mtime_ns, count)


@functools.lru_cache(1)
def _read(path: Path, _modified: int, count: int | None) -> Recording:
    try:
        with h5py.File(path) as file:
            data = file["data"]
            environment, controllers = _setting(data.attrs)
            return Recording(path, environment, controllers, _demos(data, len(controllers), count))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (OSError, LookupError, ValueError, TypeError, AttributeError, ParseError) as error:
        raise InputError(
            f"{path} is not an HDF5 file of robosuite's or robomimic's demonstrations: {error}"
        ) from None


def _setting(attributes: Any) -> tuple[str, list[Controller]]:
    """robomimic writes `env_args`, and robosuite the other three."""
    if "env_args" in attributes:
        told = json.loads(attributes["env_args"])
        name, options = told["env_name"], told["env_kwargs"]
        written = told.get("env_version") or "1.2"  # Its first datasets do not say.
    else:
        name, options = attributes["env"], json.loads(attributes["env_info"])
        written = attributes["repository_version"]
    version = tuple(map(int, str(written).split(".")[:2]))
    if not _OLDEST <= version <= _NEWEST:
        raise InputError(f"robosuite {written} wrote it, and only 1.2 to 1.5 can be read")
    robots = np.atleast_1d(options["robots"]).tolist()
    if set(robots) != {"Panda"}:
        raise InputError(f"its robot is {' and '.join(robots)}, and cggt needs a Panda")
    grippers = set(np.atleast_1d(options.get("gripper_types") or "default").tolist())
    if grippers - {"default", "PandaGripper"}:
        raise InputError(f"its gripper is {' and '.join(grippers)}, and cggt needs a PandaGripper")
    if options.get("control_freq", CONTROL_HZ) != CONTROL_HZ:
        raise InputError(
            f"its control_freq is {options['control_freq']}, and cggt needs {CONTROL_HZ}"
        )
    configs = options.get("controller_configs")
    configs = configs if isinstance(configs, list) else [configs] * len(robots)
    return str(name), [read_controller(config, version) for config in configs]


def _demos(data: h5py.Group, arms: int, count: int | None) -> list[Recorded]:
    names = [name for name in data if re.fullmatch(r"demo_?\d+", name)]
    names = sorted(names, key=lambda name: (len(name), name))[:count]
    if not 0 < len(names) <= MOST_DEMOS:
        raise InputError(
            f"it has {len(names)} demonstrations. Give 1 to {MOST_DEMOS}{_TAKE_A_PART}"
        )
    if (steps := sum(len(data[name]["states"]) for name in names)) > MOST_STEPS:
        raise InputError(f"it has {steps:,} steps, past the limit of {MOST_STEPS:,}{_TAKE_A_PART}")
    return [_demo(name, data[name], arms) for name in names]


def _demo(name: str, group: h5py.Group, arms: int) -> Recorded:
    layout, (steps, width) = read_layout(group.attrs["model_file"]), group["states"].shape
    if width != layout.width:
        raise InputError(f"{name} has states of {width} numbers, and its model {layout.width}")
    if group["actions"].shape not in ((steps, 6 * arms), (steps, 7 * arms)):
        raise InputError(
            f"{name} has {steps} states, and actions of shape {group['actions'].shape}"
        )
    if steps < _LEAST_STEPS:
        raise InputError(f"{name} has {steps} steps, and needs at least {_LEAST_STEPS}")
    states, actions = (np.asarray(group[key], float) for key in ("states", "actions"))
    if not (np.isfinite(states).all() and np.isfinite(actions).all()):
        raise InputError(f"{name} holds a number that is not finite")
    return Recorded(name, states, actions, layout)
