"""robosuite's table with nothing of its own on it. A `Tabletop` brings the objects and the goal."""

from __future__ import annotations

from typing import Any

import numpy as np

import sim_training.simulator  # noqa: F401  It chooses OpenGL's back end, before robosuite does.

# isort: split
from robosuite.environments.manipulation.manipulation_env import ManipulationEnv
from robosuite.models.arenas import TableArena
from robosuite.models.tasks import ManipulationTask

from policy_core.geometry.world import TABLE_Z

_SIDE = 0.8
_HOME = np.array([0, -0.2, 0, -2.55, 0, 2.35, np.pi / 4])  # The hand clears a 30 cm object.


class PickTable(ManipulationEnv):
    added_things: list[Any]

    def __init__(self, use_object_obs: bool, reward_shaping: bool, **options: Any) -> None:
        self.table_offset, self.placement_initializer = np.array([0, 0, TABLE_Z]), None
        super().__init__(**options)

    def reward(self, action: Any = None) -> float:
        """Shaped as Lift's is: a little for being near the target, and 1 for success."""
        table, data = self.added_things[0], self.sim.data._data
        grip = data.site_xpos[self.robots[0].eef_site_id["right"]]
        distance = np.linalg.norm(data.body(f"object{table.target}").xipos - grip)
        return 1.0 if self._check_success() else 0.4 * (1 - float(np.tanh(10 * distance)))

    def _check_success(self) -> bool:
        return self.added_things[0].is_done(self.sim.data._data)

    def _load_model(self) -> None:
        super()._load_model()
        robot, self.robots[0].init_qpos = self.robots[0].robot_model, _HOME
        robot.set_base_xpos(robot.base_xpos_offset["table"](_SIDE))
        arena = TableArena(table_full_size=(_SIDE, _SIDE, 0.05), table_offset=self.table_offset)
        arena.set_origin([0, 0, 0])
        self.model = ManipulationTask(arena, [robot])
