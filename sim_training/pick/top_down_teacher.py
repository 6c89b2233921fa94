"""A script that takes the middle of an object's top. It is the task's teacher, and it labels any
input of the top-down actor."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from policy_core.geometry.pose import Pose, heading, yawed
from policy_core.geometry.world import TABLE_Z
from policy_core.pick.terms import POINTING_DOWN
from policy_core.pick.top_down.terms import LIFT, TALLEST, ActorInput, grasp_height
from policy_core.safety import METRES_PER_ACTION, RADIANS_PER_ACTION
from sim_training.pick.objects.rigid import TURNS
from sim_training.pick.objects.tabletop import tabletop_of
from sim_training.tasks.motions import nearest

if TYPE_CHECKING:
    from sim_training.simulator.scene import Scene

_GAIN = 0.6  # More would overshoot behind 100 ms of latency.


def script(inputs: np.ndarray) -> np.ndarray:
    """An action for each row. It travels high, and comes down a funnel once it is lined up."""
    now = ActorInput(*inputs.T)
    holding, retreating, shut = now.holding > 0.5, now.retreating > 0.5, now.shut > 0.5
    aside, above, goal = np.hypot(now.x, now.y), -now.z, now.height + now.z
    askew = 0.05 * np.maximum(np.abs(now.yaw) + np.hypot(now.roll, now.pitch) - 0.08, 0)
    around = _ramp(above, 0.04, 0.03)
    amiss = aside + askew * (1 - around) - 0.009 * around - 0.02 * around * shut
    travel = np.maximum(TALLEST + np.where(holding, now.hang + 0.02, 0.035) - goal, 0.085)
    hover = np.where(holding, 0.03, 0.055)
    wanted = hover * _ramp(amiss, 0.005, 0.011) + (travel - hover) * _ramp(amiss, 0.014, 0.03)
    is_narrow = ~holding & (now.gap < 0.072) & (above > 0.035)
    wanted = np.where(is_narrow, np.maximum(wanted, hover), wanted)
    wanted = np.where(holding & (now.placing < 0.5), 0, wanted)
    # Fingers that rise before they are open would take the object along.
    wanted = np.where(retreating, np.where(now.gap < 0.07, above, travel), wanted)

    rise = wanted - above
    free_to_move = _ramp(rise, 0.05, 0.015) * ~retreating
    descent = 0.008 + 0.008 * _ramp(above, 0.03, 0.06)
    up = np.clip(_GAIN * rise + _nudge(rise), -descent, 0.03)
    onwards = np.minimum(_GAIN * aside + _nudge(aside), 0.03) * free_to_move / (aside + 1e-9)
    turn = np.clip(_GAIN * inputs[:, 3:6], -0.16, 0.16) * (free_to_move * ~holding)[:, None]

    there = np.minimum(_ramp(above, 0.011, 0.005), _ramp(aside, 0.016, 0.01))
    stays_shut = shut & (above < 0.03) & (aside < 0.035)
    grasps = np.where(stays_shut, 1, there)
    keeps = 1 - now.placing * np.minimum(_ramp(above, 0.005, 0.002), there)
    grip = 2 * np.where(holding, keeps, grasps) * ~retreating - 1
    move = np.column_stack([onwards * now.x, onwards * now.y, up])
    return np.column_stack([move / METRES_PER_ACTION, turn / RADIANS_PER_ACTION, grip])


def _ramp(values: np.ndarray, zero: float, one: float) -> np.ndarray:
    return np.clip((values - zero) / (one - zero), 0, 1)


def _nudge(error: np.ndarray) -> np.ndarray:
    """A real arm's joints stick, and the last millimetres need more than their share."""
    return 0.002 * np.tanh(error / 0.003)


def teacher(scene: Scene) -> np.ndarray:
    """The script, told the truth. It is the ceiling of what can be taught."""
    return script(true_input(scene)[None])[0]


def true_input(scene: Scene) -> np.ndarray:
    table, data, grip = tabletop_of(scene.task), scene.data, scene.grip_pose()
    item, pose, place = (
        table.target_object,
        table.pose(data, table.target),
        table.place_point,
    )
    shut = scene.arms[0].gripper.current_action[0] < 0.9
    solids = [f"object{table.target}_{number}" for number in range(len(item.solids))]
    holding = shut and scene.env._check_grasp(scene.env.robots[0].gripper, solids)
    foot, top = pose.position, pose.apply((0, 0, item.height))
    goal = np.append(top[:2], grasp_height(top[2], TABLE_Z))
    hang = grip.position[2] - foot[2]
    if holding:
        lifted = np.append(grip.position[:2], TABLE_Z + hang + LIFT)
        goal = lifted if place is None else place + (grip.position - foot)
    is_placed = place is not None and np.linalg.norm(foot - place) < 0.012
    turns = np.array(
        [nearest(n * np.pi / TURNS - heading(grip.rotation[:, 0]), np.pi) for n in range(TURNS)]
    )
    firm = np.roll(item.grips.firm, round(heading(pose.rotation[:, 0]) / np.pi * TURNS))
    room = table.room(table.poses(data), foot, table.target)
    best = np.argmax(firm + 60 * np.minimum(room, 0.015) - 0.05 * np.abs(turns))
    wanted = Pose(rotation=yawed(heading(grip.rotation[:, 0]) + turns[best]) @ POINTING_DOWN)
    flags = (shut, holding, place is not None, is_placed and not holding)
    sizes = (grip.position[2] - TABLE_Z, hang, scene.finger_gap())
    return np.array([*goal - grip.position, *grip.turn_to(wanted), *sizes, *flags], "f4")
