"""Each task as `gymnasium.make("sim_training:cggt/Door-v0")`. Nothing slow loads before `make`."""

import importlib.metadata

import gymnasium

from policy_core.io.checkpoint import FREE, SHIPPED

_MAKERS: dict[str, tuple[str, dict[str, str]]] = {"Pick": ("pick.env:among_files", {})}
"""For a task that takes arguments of its own."""


def register() -> None:
    """Another package's task goes by the name of its entry point."""
    ours = {file.stem.removesuffix(FREE) for file in SHIPPED.glob("*.safetensors")}
    for task in sorted(ours | importlib.metadata.entry_points(group="cggt.tasks").names):
        maker, options = _MAKERS.get(task, ("envs.env:TaskEnv", {"task": task}))
        gymnasium.register(f"cggt/{task}-v0", f"sim_training.{maker}", kwargs=options)
