"""Pick's thresholds, by stage. Each one's type is its unit, and its comment is its reason.

Frames are those that Pick answers, ten in a second. What its networks were trained with is in
`terms`, and cannot be changed without training again.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from policy_core.geometry.hand import FRANKA_HAND, Hand
from policy_core.io.cell import Cell, Workspace
from policy_core.safety import Limits

Metres = float
Radians = float
Pixels = float
Share = float
Action = float
Frames = int
Points = int


@dataclass(frozen=True)
class SceneConfig:
    fused_frames: Frames = 5  # Their median ignores noise and passing holes.
    stereo_shadow: int = 10  # Pixels, or 5 cm: a D435's baseline, for an arm halfway to it.
    bridged_hole: Pixels = 2.5  # Or 12 mm. A hole narrower than twice this hides no object.
    sag: Metres = 0.025  # By which a held object may hang lower than it did.
    held_radius: Metres = 0.17  # A held object may be 30 cm long, and may have turned.
    above_support: Metres = 0.008  # A lower point of an object may be the table's.
    fewest_shape_points: Points = 5  # Fewer have no outline.
    within_outline: Share = 0.96  # Of an object's points. The rest may be the mask's spill.
    same_surface: Metres = 0.012  # Along a ray, between a point and its later reading.
    hand_seen_through: Metres = 0.07  # A reading this far behind the hand shows it missing.
    nearest_hand: Metres = 0.3  # A nearer hand leaves a hole, which a filter may fill.
    frames_without_hand: Frames = 3  # In a row, since one frame may lag the arm's state.
    frames_without_table: Frames = 4  # In a row, in which the table has another height.
    largest_offset: Metres = 0.035  # Twice that of the worst calibration.


@dataclass(frozen=True)
class CalibrationConfig:
    prior_std: Metres = 0.012  # Of a hand-eye calibration, before anything is seen.
    worst_height: Metres = 0.018  # The error in height that 15 mm and 1 degree give.
    hand_std: Metres = 0.007  # Networks that are less sure than this do not see the hand.
    fit_std: Metres = 0.01  # Likewise, for a fit of the hand's model.
    fits: Frames = 4  # Further fits cost time, and add little.
    skew: Share = 0.4  # Of the time between frames, by which a frame and a state differ in age.
    most_disagreement: Metres = 0.01  # Of the hand's height with the offset's.
    table_errors: tuple[Metres, Metres] = (0.004, 0.009)  # Less is noise, and more is real.
    table_search: Metres = 0.06  # A table 40 mm off, through the worst calibration.
    table_drift: Metres = 0.018  # A known table that moves by more was knocked, or the camera.
    far_table_search: Metres = 0.095  # Within which a knocked table is still found.


@dataclass(frozen=True)
class SegmentConfig:
    least_standing: Metres = 0.04  # A lower object has too little side to tell if it is clear.
    most_overhung: Share = 0.12  # Of the picture's middle, that the arm may hide in a clear view.


@dataclass(frozen=True)
class SelectConfig:
    frames_to_settle: Frames = 3  # That show the object, before its position is believed.
    frames_to_find: Frames = 4  # Without the object, before the point is refused.
    frames_to_lose: Frames = 4  # In a row that show it gone, since a hole may pass.
    heading_frames: Frames = 8  # Later the hand stands between the camera and the neighbours.
    jump: Metres = 0.035  # A mask that moves further has settled on a neighbour.
    under_top: Metres = 0.015  # Where the virtual camera aims, as it did in training.
    on_table: Metres = 0.008  # A lower base is the table, read with noise.
    near_miss: Metres = 0.04  # 15 mm and 1 degree of a calibration, from 1.3 m.
    raised: Metres = 0.012  # Above the table, for a point to be an object's.
    fewest_points: Points = 10  # Near the click, that make an object.
    seen_past: Metres = 0.02  # A reading this far behind its surface shows the object gone.
    most_holes: Share = 0.1  # More in the middle than elsewhere suggest a clear object.
    most_unseen_below: Share = 0.8  # Of an object's side. With more, its top is a bottle's cap.
    partly_seen: Share = 0.35  # The chance of an object at which more frames are awaited.


@dataclass(frozen=True)
class GraspConfig:
    palm_margin: Metres = 0.003  # Added to a top's height, for its error.
    round_ratio: float = 1.15  # The most that a round object's width seems to vary by heading.
    round_bias: Metres = 0.003  # By which a round object near the hand's limit reads too narrow.
    width_slack: Metres = 0.008  # Once under way, when the hand hides part of the object.
    least_room: Share = 0.35  # The chance of room for the hand at which Pick sets off.
    least_room_under_way: Share = 0.2  # Lower, so that noise does not stop a moving arm.
    height_slack: Metres = 0.01  # The error in a top's height.
    fingertip_clearance: Metres = 0.003  # Above what the object stands on.
    palm_clearance: Metres = 0.009  # Above the object's top.
    least_overlap: Metres = 0.012  # Down from the top, that the fingertips must reach.
    overlap_slack: Metres = 0.006  # For a low object, in which they cannot reach that far.
    wrist_limit: Radians = 2.7  # Joint 7 stops at 2.9.


@dataclass(frozen=True)
class PlanConfig:
    least_reach: Metres = 0.26  # From the base's axis. Between this and the next, the hand
    most_reach: Metres = 0.8  # can point straight down.
    workspace_slack: Metres = 0.005  # The fingers still close round a point this far outside.
    near_target: Metres = 0.1  # Within which a hidden target may be what occupies the place.
    sidestep: Metres = 0.3  # Across the line of sight, which is more than the arm is wide.
    sidestep_frames: Frames = 20  # That takes this long at the usual speed limit.
    travel_above_goal: Metres = 0.07  # The height that the actor keeps while it travels.


@dataclass(frozen=True)
class PlaceConfig:
    snap: Metres = 0.013  # Between a place and its support.
    snap_uncalibrated: Metres = 0.02  # Likewise, until the calibration offset is measured.
    table_tilt: Metres = 0.008  # By which a degree of calibration lifts the table's far end.
    most_fall: Metres = 0.006  # Where the safety filter keeps the hand from going lower.
    headroom: Metres = 0.04  # The hand hovers this far above its goal before it comes down.
    behind_arm: Share = 0.1  # Of the footprint. With more hidden, the arm steps aside.
    intruder_margin: Metres = 0.004  # A false alarm stops a loaded arm, so an intruder must be
    intruder_points: Points = 8  # this far in, this large,
    intruder_frames: Frames = 3  # and stay for this long.
    core: Metres = 0.016  # Round the place. The least support is 4 cm across.
    near: Metres = 0.035  # Round the place, within which the support's edges are sought.
    inside_edge: Metres = 0.008  # That the support must reach past the place, on every side.
    sector_half_width: Metres = 0.012  # Of the strip in which each side is judged.
    dome_radii: tuple[Metres, Metres, Metres] = (0.009, 0.012, 0.019)  # A middle, and a ring.
    dome: Metres = 0.0035  # Between their heights. A ball of 7 cm has this.
    level: Metres = 0.007  # Between a point and a surface to which it belongs.
    lowest_obstacle: tuple[Metres, Metres] = (0.009, 0.02)  # In clean depth, and in noisy.
    deviations: float = 3.5  # Standard deviations of the table's noise, below an obstacle.
    fewest_points: Points = 4  # That make an obstacle: about a square centimetre of it.
    own_margin: Metres = 0.008  # Round the target's footprint, in which points are its own.
    own_spot: Metres = 0.015  # Round it, that it may hide, and that are taken to be as its spot.
    unmoved: Metres = 0.01  # From its foot, within which its standing there proves that it fits.
    clearance: Metres = 0.008  # Round the footprint, since a corner may fall between points.
    free_height: Metres = 0.015  # An object that could hide lower is no obstacle.
    least_seen_free: Share = 0.8  # Of the footprint. Unseen space is not free space.
    most_seen_through: Share = 0.3  # Of a support's middle. With more, it has a hole.


@dataclass(frozen=True)
class ExecuteConfig:
    attempts: int = 3  # Grasps, before Pick gives up.
    empty_gap: Metres = 0.005  # Fingers that are nearer hold nothing firmly.
    touching_gap: Metres = 0.002  # A wider gap may still pinch the wall of a cup.
    stroke: Metres = 0.002  # By which the gap changes once the fingers have begun to move.
    nearly_open: Metres = 0.003  # Open fingers read within this of their opening.
    off_support: Metres = 0.005  # That the hand rises before the object is in the air.
    steady: Metres = 0.001  # A gap or a height that changes by less is at rest.
    steady_frames: Frames = 4  # The Hand reports its gap ten times a second.
    stalled_frames: Frames = 7  # Without descending, for a landing.
    blocked_frames: Frames = 15  # Likewise, for a grasp that cannot be reached.
    hand_delay: Frames = 15  # A real Hand may take a second to respond.
    slipped_frames: Frames = 8  # With a gap that fits no object.
    stroke_frames: Frames = 50  # A delay and a whole stroke, twice over.
    release_frames: Frames = 100  # The arm may first feel its way down to the support.
    landing_slack: Metres = 0.02  # Above its goal, within which a stall is a landing.
    set_down: Metres = 0.003  # Above the support, at which the object's foot is aimed.
    release_height: Metres = 0.005  # Above its goal, within which a moving hand may open.
    release_stalled: Metres = 0.01  # For a stalled hand. It is the furthest an object can fall.
    release_radius: Metres = 0.015  # Less than the 2 cm that count as placed.
    fingers_round: tuple[Metres, Metres] = (0.02, 0.035)  # Beside and above the grasp.
    clear_of_object: Metres = 0.075  # Above its goal, where the hand hides no object.
    station_gain: float = 0.6  # Of the way back to the place, while the fingers open.
    braking_frames: float = 2.5  # For which the arm may go on after it is told to stop.
    creep_height: Metres = 0.013  # Above a surface, whose height may be misjudged by 1 cm.
    creep: Action = 0.045  # It gives about 1.5 cm/s.
    creep_rise: Action = 0.015  # Added for each frame in which friction holds the hand.
    moving: Metres = 0.0007  # In a frame. Less is the noise of a stalled arm.


@dataclass(frozen=True)
class VerifyConfig:
    least_lift: Metres = 0.08  # Of the hand, so that an object that has sagged is 5 cm up.
    clear_of_origin: Metres = 0.06  # That the hand rises before the old spot is checked.
    left_behind: Share = 0.4  # Of the object's points, that still show where it stood.
    frames_to_confirm: Frames = 3  # In a row.
    frames_to_doubt: Frames = 8  # The hand is still rising out of the picture in the first.
    placed: Metres = 0.015  # The 2 cm that count as placed, less the search's error.
    link: Metres = 0.009  # Between points of one object. A pixel spans 5 mm, or more on a slope.
    elongation: float = 3.0  # Length over width, beyond which a mask may miss an end.
    shift_cost: float = 4.0  # Share of the points per metre, so a long object does not slide.
    least_seen: Share = 0.25  # Of the object's points. The hand hides many.
    most_seen_through: Share = 0.5  # Of those that are seen.


@dataclass(frozen=True)
class PickConfig:
    """The thresholds, and what a cell lets the hand do. Heights are in the base frame."""

    scene: SceneConfig = SceneConfig()
    calibration: CalibrationConfig = CalibrationConfig()
    segment: SegmentConfig = SegmentConfig()
    select: SelectConfig = SelectConfig()
    grasp: GraspConfig = GraspConfig()
    plan: PlanConfig = PlanConfig()
    place: PlaceConfig = PlaceConfig()
    execute: ExecuteConfig = ExecuteConfig()
    verify: VerifyConfig = VerifyConfig()
    hand: Hand = FRANKA_HAND
    table_height: Metres = 0.0
    floor: Metres = Limits().table_clearance  # The safety filter keeps the grip site above this,
    ceiling: Metres = math.inf  # and below this.
    workspace: Workspace | None = None

    def in_cell(self, cell: Cell) -> PickConfig:
        box, table = cell.workspace, cell.table_height
        return replace(
            self,
            hand=cell.fingers.hand,
            table_height=table,
            floor=max(box.low[2], table + cell.limits.table_clearance),
            ceiling=box.high[2],
            workspace=box,
        )
