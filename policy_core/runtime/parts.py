"""The kinds of policy and the networks that a checkpoint can name, and how one is loaded.

They go by `module:Class`, since an exported checkpoint runs without torch.
"""

from __future__ import annotations

import pkgutil
from pathlib import Path
from typing import Any

from policy_core.errors import CheckpointError, InputError, unknown
from policy_core.io.cell import Cell, mounting_of
from policy_core.io.checkpoint import Checkpoint, free_checkpoint, locate
from policy_core.io.onnx_file import is_onnx
from policy_core.runtime.engine import Engine
from policy_core.runtime.onnx_engine import OnnxEngine
from policy_core.runtime.policy import Policy
from policy_core.spec import PolicySpec

POLICIES: dict[str, str] = {
    "fixed": "policy_core.runtime.task_policy:TaskPolicy",
    "free": "policy_core.free_view.policy:FreeViewPolicy",
    "tracking": "policy_core.tracking.policy:TrackingPolicy",
    "scene": "policy_core.pick.policy:PickPolicy",
    "gaze": "policy_core.pick.policy:TopDownPickPolicy",
}
"""By a spec's `view`. `gaze` is how the top-down Pick's checkpoints name its virtual camera."""
NETWORKS = {
    "cggt": "policy_core.models.networks:PolicyNetworks",
    "grasp": "policy_core.pick.models.networks:GraspNetworks",
    "tracking": "policy_core.tracking.networks:TrackingNetworks",
    "pick": "policy_core.pick.top_down.networks:PickNetworks",
    "pick-no-zoom": "policy_core.pick.top_down.ablations:WithoutZoom",
    "pick-no-state": "policy_core.pick.top_down.ablations:WithoutState",
    "pick-no-mask": "policy_core.pick.top_down.ablations:WithoutMask",
}


def policy_class(spec: PolicySpec) -> type[Policy]:
    return _resolved("view", spec.view, POLICIES)


def check_fits(cell: Cell, spec: PolicySpec) -> None:
    """Refuse a checkpoint that was trained for another cell, or for none. The error names the
    task's checkpoint for any camera, if that fits."""
    mounting_of(spec)
    try:
        policy_class(spec).check_cell(spec, cell)
    except InputError as error:
        if (name := free_checkpoint(spec.task)) is None or not _fits(cell, name):
            raise
        raise InputError(f"{error}. The checkpoint {name} fits this cell as it is") from None


def _fits(cell: Cell, checkpoint: str) -> bool:
    spec = Checkpoint.read(checkpoint).spec
    try:
        policy_class(spec).check_cell(spec, cell)
    except InputError:
        return False
    return True


def build_networks(spec: PolicySpec) -> Any:
    """A `policy_core.models.networks.Networks`, with fresh weights."""
    return _resolved("networks", spec.networks, NETWORKS)(spec)


def build_policy(networks: Engine, training: dict[str, Any] | None = None) -> Policy:
    return policy_class(networks.spec)(networks, training)


def load_policy(checkpoint: str | Path, device: str = "cpu") -> Policy:
    """Load a checkpoint or its export, a run folder, or a named task's shipped checkpoint."""
    if is_onnx(path := locate(checkpoint)):
        engine = OnnxEngine(path, device)
        return build_policy(engine, engine.training or {})
    stored = Checkpoint.read(checkpoint)
    if stored.spec.view == "state":
        raise CheckpointError(
            f"{checkpoint} is a learned teacher, which reads the simulator's state and no "
            "camera. Give its student's run, which is the folder above"
        )
    networks = build_networks(stored.spec)
    try:
        networks.load_arrays(stored.weights)
    except RuntimeError as error:
        cause = str(error).splitlines()[1].strip()[:200]
        raise CheckpointError(
            f"{checkpoint}: its weights do not fit the networks that it describes: {cause}"
        ) from None
    return build_policy(networks.to(device).eval(), stored.training or {})


def _resolved(kind: str, name: str, registry: dict[str, str]) -> Any:
    if name not in registry:
        raise CheckpointError(unknown(kind, name, registry))
    return pkgutil.resolve_name(registry[name])
