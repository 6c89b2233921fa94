"""Tells sim.launch.py what to start. See `cggt_robot.launching.plan`."""

from __future__ import annotations

import importlib.util
import sys
from typing import Any

from cggt_robot.launching.graph import NodeSpec
from cggt_robot.launching.plan import answer
from cggt_sim.graph import sim_graph
from policy_core.errors import InputError

_HALF_TABLE = 0.4


def simulated_cell(**arguments: Any) -> tuple[list[NodeSpec], dict[str, str]]:
    is_franky = arguments["arm"].lower() == "franky"
    for module in ("robosuite", "franky_sim") if is_franky else ("robosuite",):
        if importlib.util.find_spec(module) is None:
            raise ModuleNotFoundError(name=module)
    if not 0 <= arguments["spawn"] <= _HALF_TABLE:
        raise InputError(f"spawn must be from 0 to {_HALF_TABLE} metres, not {arguments['spawn']}")
    if not 0 <= arguments["seed"] <= 2**31:
        raise InputError(f"seed must be from 0 to {2**31}, not {arguments['seed']}")
    unused = {"lockstep": "franky-sim cannot wait"} if is_franky else {}
    return sim_graph(**arguments), unused


def main() -> int:
    return answer(simulated_cell, "train")


if __name__ == "__main__":
    sys.exit(main())
