"""How closely calibration recovers a camera from rendered, noisy images of the board."""

from typing import Any

import numpy as np

from benchmarks.reporting import main
from cggt_robot.calibration.board import Board
from cggt_robot.calibration.hand_eye import View, solve
from cggt_sim.board_rig import BoardRig
from policy_core.geometry.pose import Pose
from policy_core.io.cell import Cell
from policy_core.io.checkpoint import Checkpoint


def measure(cameras: int, views: int) -> dict[str, Any]:
    nominal, board, errors = Cell.trained_for(Checkpoint.read("Lift").spec).camera.pose, Board(), []
    for seed in range(cameras):
        rng = np.random.default_rng(seed)
        rig = BoardRig(nominal @ Pose.from_rotvec(*rng.uniform(-0.05, 0.05, (2, 3))), rng)
        seen = [rig.sample() for _ in range(views)]
        found = solve(
            [View(s.grip, board.find(s.rgb, s.lens, s.distortion)) for s in seen], rig.lens
        )
        errors.append(found.camera.distance_to(rig.camera))
    millimetres, degrees = np.array(errors).T * [[1000], [1]]
    return {"millimetres": millimetres.round(2).tolist(), "degrees": degrees.round(3).tolist()}


if __name__ == "__main__":
    main(measure, cameras=10, views=15)
