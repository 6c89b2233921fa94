"""Names the cause for which an object cannot be picked."""

from __future__ import annotations

from policy_core.pick.config import PickConfig
from policy_core.pick.grasp.proposals import Limits
from policy_core.pick.plan.snapshot import Snapshot
from policy_core.pick.segment.objects import SceneObject, Segmentation
from policy_core.pick.segment.stacking import is_covered, lies_on
from policy_core.pick.select import Selection
from policy_core.pick.terms import TALLEST, Kind
from policy_core.reasons import Reason


def refusal_at_sight(
    item: SceneObject, seen: Segmentation, selection: Selection, snapshot: Snapshot
) -> Reason | None:
    """What needs no search for a grasp."""
    config, reach = snapshot.config, snapshot.reach
    if reach.outside(item.some_points(100)).min() > config.plan.workspace_slack:
        return Reason.OUTSIDE_WORKSPACE
    if not reach.is_in_range(item.foot):
        return Reason.OUT_OF_REACH
    if item.kind == Kind.CLEAR:
        return Reason.TOO_LITTLE_DEPTH
    if item.top - seen.view.table > TALLEST + config.grasp.height_slack:
        return Reason.TOO_TALL
    if selection.is_fixture(item):
        return Reason.FIXTURE
    # Among all objects a covered one only comes last, since a part can pass for another object.
    return (
        Reason.COVERED
        if selection.point is not None and is_covered(item, seen, config.select)
        else None
    )


def why_no_grasp(
    item: SceneObject, seen: Segmentation, is_crowded: bool, limits: Limits, config: PickConfig
) -> Reason:
    """`is_crowded` says that the object would have a grasp if it stood alone."""
    if is_crowded:
        is_under = any(lies_on(each, item, config.select) for each in seen.objects)
        return Reason.COVERED if is_under else Reason.NO_ROOM
    if item.size[0] > config.hand.widest_object - config.grasp.width_slack:
        return Reason.TOO_WIDE
    fingertips = max(limits.floor - config.hand.fingertip_reach, item.foot[2] + limits.clearance)
    overlap = min(item.top - fingertips, config.hand.fingertip_reach - config.hand.palm_z)
    is_low = overlap < max(config.grasp.least_overlap, min(item.size[0], item.size[2]) / 2)
    return Reason.TOO_LOW if is_low else Reason.NO_GRASP
