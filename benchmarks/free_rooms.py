"""The free checkpoints in rooms other than robosuite's, from each of ten real cameras.

Episodes are in the fast simulator, with the preset `deploy` and a calibration 10 mm off. Every
room has the same seeds.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage

from benchmarks.reporting import main
from benchmarks.simulated_cells import public_data
from benchmarks.task_doubts import TASKS
from policy_core import load_policy
from policy_core.geometry.camera import Camera
from policy_core.intervals import describe_rate
from sim_training.envs.free_rig import BASE_ON_TABLE, FreeRig
from sim_training.simulator.renderers import Picture
from sim_training.tracking.evaluator import TrackingEvaluator

_WALL_X = BASE_ON_TABLE.position[0] - 0.4
_PATCH = 6  # Pixels.


class RoomRig(FreeRig):
    room: Callable[["RoomRig", Picture], np.ndarray]
    """From the true picture to the room's true depth, with 0 where it gives no reading."""

    def capture(self, *, geoms: bool, camera: Camera | None = None) -> Picture:
        assert self.sensor is not None
        truth = self.ground_truth()
        depth = self.room(self, truth)
        solid = np.where(depth > 0, depth, truth.depth)
        measured = self.sensor.measure(solid, self.lens.fx, self._sensing)
        return truth._replace(depth=measured * (depth > 0))

    def robosuite(self, truth: Picture) -> np.ndarray:
        return truth.depth

    def wall(self, truth: Picture) -> np.ndarray:
        """40 cm behind the base."""
        backwards = (-self.lens.rays() @ self.pose.rotation[0]).clip(1e-6)
        return np.minimum(truth.depth, (self.pose.position[0] - _WALL_X) / backwards).astype("f4")

    def no_background(self, truth: Picture) -> np.ndarray:
        return truth.depth * ~np.append(self._scene.is_background_geom, True)[truth.geoms]

    def half_table(self, truth: Picture) -> np.ndarray:
        """The same patches are missing in every frame, as on a glossy table."""
        noise = np.random.default_rng(0).normal(size=truth.depth.shape)
        bodies = self._scene.model.geom_bodyid
        is_table = np.append(bodies == bodies[self._scene.table_geom], False)[truth.geoms]
        return truth.depth * ~(is_table & (ndimage.gaussian_filter(noise, _PATCH) > 0))


ROOMS = (RoomRig.robosuite, RoomRig.wall, RoomRig.no_background, RoomRig.half_table)


@dataclass
class RoomEvaluator(TrackingEvaluator):
    def make_rig(self) -> FreeRig:
        return RoomRig(**self.rig_options())


def _rooms(task: str, seeds: range) -> dict[str, str]:
    policy, report = load_policy(f"{task}-free"), {}
    evaluator = RoomEvaluator(cameras=public_data() / "cameras.json", calibration_error=10)
    env = evaluator.make_env(policy.spec)
    for env.rig.room in ROOMS:
        results = [evaluator.play(env, policy, "deploy", n, until_success=True) for n in seeds]
        report[env.rig.room.__name__] = describe_rate(sum(e.success for e in results), len(seeds))
        print(task, report, [(e.seed, e.doubt) for e in results if not e.success], file=sys.stderr)
    return report


def measure(seed: int, episodes: int) -> dict[str, Any]:
    return {task: _rooms(task, range(seed, seed + episodes)) for task in TASKS}


if __name__ == "__main__":
    main(measure, seed=0, episodes=10)
