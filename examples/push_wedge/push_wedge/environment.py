"""robosuite's Lift, with a wedge for its cube and another reward."""

from pathlib import Path

import numpy as np
from robosuite.environments.manipulation.lift import Lift
from robosuite.models.objects import MujocoXMLObject
from robosuite.models.tasks import ManipulationTask

PLACE = (0.0, 0.12)


class PushWedge(Lift):
    def _load_model(self) -> None:
        super()._load_model()
        self.cube = MujocoXMLObject(str(Path(__file__).with_name("wedge.xml")), "wedge")
        self.placement_initializer.reset()
        self.placement_initializer.add_objects(self.cube)
        self.model = ManipulationTask(self.model.mujoco_arena, self.model.mujoco_robots, self.cube)

    def _metres_left(self) -> float:
        return float(np.linalg.norm(self.sim.data.body_xpos[self.cube_body_id][:2] - PLACE))

    def _check_success(self) -> bool:
        return self._metres_left() < 0.03

    def reward(self, action: np.ndarray | None = None) -> float:
        """From 0 to 1: a little for being near the wedge, more as it nears the place."""
        if self._check_success():
            return 1.0
        hand = self.sim.data.get_site_xpos("gripper0_right_grip_site")
        reach = np.linalg.norm(self.sim.data.body_xpos[self.cube_body_id] - hand)
        return float(0.25 * (1 - np.tanh(8 * reach)) + 0.6 * (1 - np.tanh(8 * self._metres_left())))
