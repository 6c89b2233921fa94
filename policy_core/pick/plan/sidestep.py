"""Takes the arm out of the camera's way, by a turn about its base."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from policy_core.geometry.pose import Pose, yawed
from policy_core.pick.plan.keyframes import Keyframe
from policy_core.pick.plan.obstacles import hand_spheres, swept
from policy_core.pick.plan.paths import Paths
from policy_core.pick.plan.reach import along

_TURNS = (0.35, -0.35, 0.6, -0.6)  # Radians, of which the last move the hand by about 30 cm.
_TURN_COST, _DISTANCE_COST = 0.05, 0.2  # Shares of the points, for a radian and for a metre.
_USUAL_REACH = np.array([0.5, 0, 0])  # From the base to the hand, where the joints are not known.


def sidestep(
    paths: Paths,
    hidden: np.ndarray,
    eye: np.ndarray,
    held: tuple[float, float] = (0, 0),
    towards: np.ndarray | None = None,
) -> list[Keyframe]:
    """The free way after which the arm hides the fewest of these points. It is empty if there is
    none. `held` is how far an object in the hand hangs down and reaches out. Of two that are
    alike, it takes the one that leads `towards` a point."""
    body, best, fewest = paths.body, [], np.inf
    pivot = body.grip.position - _USUAL_REACH if body.base is None else body.base.position
    for angle in _TURNS:
        turn = Pose(pivot, yawed(angle)) @ Pose(-pivot)
        end = Pose(paths.reach.inside(turn.apply(body.grip.position)), body.grip.rotation)
        keyframes = paths.between(
            body.grip, end, paths.crossing(body.grip, end, paths.others, *held)
        )
        way = along([body.grip, *(each.pose for each in keyframes)])
        moved = replace(body, grip=keyframes[-1].pose, base=body.base and turn @ body.base)
        share = moved.hides(hidden, eye).mean() + _TURN_COST * abs(angle)
        if towards is not None:
            share += _DISTANCE_COST * np.hypot(*(end.position - towards)[:2])
        is_free = paths.others.clearance(swept(hand_spheres(body.hand, body.hand.opening), way)) > 0
        if share < fewest and is_free and paths.arm_is_clear(way[::2]):
            best, fewest = keyframes, share
    return best
