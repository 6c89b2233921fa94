"""Each task as `gymnasium.make("sim_training:cggt/Door-v0")`. Nothing slow loads before `make`."""

import importlib.metadata

import gymnasium

from policy_core.io.checkpoint import SHIPPED


def register() -> None:
    """Another package's task goes by the name of its entry point."""
    ours = {file.stem for file in SHIPPED.glob("*.safetensors")}
    for task in sorted(ours | importlib.metadata.entry_points(group="cggt.tasks").names):
        maker = "pick.env:PickGymEnv" if task == "Pick" else "envs.env:TaskEnv"
        options = {} if task == "Pick" else {"task": task}
        gymnasium.register(f"cggt/{task}-v0", f"sim_training.{maker}", kwargs=options)
