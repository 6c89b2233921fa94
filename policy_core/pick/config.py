"""Pick's thresholds, by stage. Each one's type is its unit, and its comment is its reason.

Frames are those that Pick answers, ten in a second. What its networks were trained with is in
`terms`, and cannot be changed without training again.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from policy_core.geometry.hand import FRANKA_HAND, Hand
from policy_core.geometry.pose import Pose
from policy_core.io.cell import Cell, Workspace
from policy_core.safety import Limits

Metres = float
Radians = float
Share = float
Cost = float
"""It is taken from the logarithm of a grasp's chance, so 0.1 is worth a tenth of it."""
Logit = float
Frames = int
Points = int


@dataclass(frozen=True)
class SceneConfig:
    fused_frames: Frames = 5  # Their mean has half the noise, and few holes.
    frames_after_change: Frames = 3  # That are fused before another plan.
    coarsest_pixel: Metres = 0.0035  # A finer frame is thinned, since the networks see no more.
    jump: Metres = 0.004  # A reading that differs by more is of another surface,
    jump_at_one_metre: Metres = 0.012  # with this for noise, which grows as the range squared.
    holes_on_arm: int = 4  # Pairs of pixels, across which a hole beside the arm counts as the arm.
    changed: Metres = 0.008  # By which a pixel's depth differs once something has moved there.
    changed_pixels: int = 12  # Or 10 square centimetres, after which a refusal is thought again.
    table_warp: Metres = 0.008  # By which a stereo camera lifts or lowers a far part of the table.
    above_support: Metres = 0.008  # A lower point of an object may be the table's.
    within_outline: Share = 0.96  # Of an object's points. The rest may be the mask's spill.
    same_surface: Metres = 0.012  # Along a ray, between a point and its later reading.
    still_hand: Metres = 0.0005  # In a frame, by which a hand at rest seems to move.
    fast_hand: Metres = 0.012  # Likewise. A frame and a state differ too much for such a hand.
    hand_seen_through: Metres = 0.07  # A reading this far behind the hand shows it missing.
    nearest_hand: Metres = 0.3  # A nearer hand leaves a hole, which a filter may fill.
    frames_without_hand: Frames = 3  # In a row, since one frame may lag the arm's state.
    frames_without_table: Frames = 3  # In a row, in which the table has another height.
    largest_offset: Metres = 0.035  # Twice that of the worst calibration.


@dataclass(frozen=True)
class CalibrationConfig:
    prior_std: Metres = 0.012  # Of a hand-eye calibration, before anything is seen.
    worst_height: Metres = 0.018  # The error in height that 15 mm and 1 degree give.
    fit_std: Metres = 0.01  # A fit of the hand's model that is less sure has missed it.
    skew: Share = 0.4  # Of the time between frames, by which a frame and a state differ in age.
    table_errors: tuple[Metres, Metres] = (0.004, 0.009)  # Less is noise, and more is real.
    table_search: Metres = 0.06  # A table 40 mm off, through the worst calibration.
    table_drift: Metres = 0.018  # A known table that moves by more was knocked, or the camera.
    far_table_search: Metres = 0.095  # Within which a knocked table is still found.


@dataclass(frozen=True)
class SegmentConfig:
    boundary_weight: float = 2.0  # Of the boundary between two fragments, against their embeddings.
    least_evidence: Logit = 0.5  # That joins two which touch. Two objects in one mask are worse
    least_apart: Logit = 1.5  # than one in two. This joins two which do not.
    kind_weight: float = 3.0  # Of a fixture's chance in an embedding, so none joins an object.
    fixture: Share = 0.35  # The chance of a bin or a wall at which a mask is taken for one.
    furthest: Metres = 0.55  # Beyond the view's point. The rest is the room.
    fewest_pixels: int = 10  # About a square centimetre.
    least_read: Share = 0.25  # Of an object's pixels, for its shape to be known.
    lowest: Metres = 0.003  # Anything lower is print on the table.
    spill: Metres = 0.012  # From an object's points, within which a fixture's are that object's.
    thickest_wall: Metres = 0.03  # With a corner. A mask that is no thicker is a piece of a fixture
    same_rim: Metres = 0.008  # if its top is this near to the fixture's,
    same_colour: float = 40.0  # and its mean colour this near, out of 255.
    on_table: Metres = 0.009  # A lower foot is on the table, and read with noise.


@dataclass(frozen=True)
class SelectConfig:
    on_surface: Metres = 0.02  # Along its ray, from a click to the surface that it was made on.
    beside: Metres = 0.012  # From such a click to an object that it has just missed.
    near_miss: Metres = 0.04  # For a point in the air: 15 mm and 1 degree, from 1.3 m.
    among_holes: Metres = 0.014  # Round a point, within which
    most_holes: Share = 0.12  # this many more holes than elsewhere suggest a clear object.
    most_holes_on_table: Share = 0.5  # Likewise at the table's height, where shadows fall too.
    longest: Metres = 0.36  # Anything longer is furniture.
    same_surface: Metres = 0.006  # Between two sightings of a point.
    furthest_move: Metres = 0.15  # Of an object that a failed grasp has pushed or dropped.
    colour_change: float = 50.0  # Of its mean colour, out of 255, as it turns another side up.
    size_change: float = 0.4  # Of the logarithm of its size, likewise.
    least_new: Share = 0.25  # Of an object that has moved, in space that was seen to be free.
    touching: Metres = 0.015  # Between the visible points of two objects that touch.
    raised: Metres = 0.012  # From an object's foot to that of one which stands on it.
    at_top: Metres = 0.02  # That a hidden foot may seem below its support, or twice it above.
    overhang: Share = 0.12  # Of an object, with free space below, that shows it off the table.
    least_cover: Points = 35  # Or 4 square centimetres. Less is the fringe of a stereo camera.
    apart: Share = 0.08  # Two masks with a greater chance of being one object may be one.
    most_named: int = 12  # The largest objects, which are scored against words.
    least_match: Logit = -2.0  # Of the words' score. Below it, the words name no object here.
    least_lead: Logit = 1.0  # Of the best match over the next, without which it is ambiguous.


@dataclass(frozen=True)
class GraspConfig:
    most_objects: int = 8  # That are searched at once, from the highest.
    drawn: int = 4000  # Poses, among all of them,
    scored: int = 512  # of which this many are scored.
    rescored: tuple[Share, Share, Share] = (0.4, 0.15, 0.15)  # Of those, in each mirror image.
    refinements: tuple[tuple[int, int, float], ...] = ((10, 18, 1.0), (5, 20, 0.5))
    """In each round: how many of the best are varied, how many times, and by how much."""
    checked: int = 30  # Of the best, whose whole motion is tried.
    alike: Metres = 0.012  # Grasps that are nearer would pass or fail together.
    optimism: Logit = 0.8  # By which the best of a search is overrated, on generated heaps.
    hopeless: Logit = -3.0  # A grasp with less is not worth the planner's time.
    least_chance: Share = 0.4  # Of holding, with which Pick sets off.
    sure_chance: Share = 0.5  # With which an object that stood alone would surely be tried.
    fingertip_clearance: Metres = 0.001  # Above the table.
    clean_weight: float = 0.25  # Of the chance that nothing is pushed, against that of holding.
    margin_weight: Cost = 0.01  # For each unit of its logit, which parts grasps that all seem sure.
    tilt_cost: Cost = 0.06  # For each radian, since the arm turns further and may not get there.
    lean_cost: Cost = 0.8  # For a lean along the fingers' stroke, which tips a placed object.
    narrowing_cost: Cost = 0.03  # Fingers that are fully open forgive more of a calibration.
    shallow_cost: Cost = 0.2  # For fingertips that only reach the object,
    full_overlap: Metres = 0.035  # and nothing once they reach this far over it.
    height_cost: Cost = 40.0  # For each metre that they stay up, round an object that is lower.
    skew_cost: Cost = 0.8  # Times the share of the width that a turn of the hand would save,
    beside_fingers: Metres = 0.03  # of the object as far as this to each side of the fingers,
    width_noise: Metres = 0.002  # and less this.
    unseen_cost: Cost = 0.8  # For a hand that is all in unseen space,
    most_unseen: Share = 0.4  # of which this much at most is allowed.
    neighbour_cost: Cost = 0.7  # For another object between the fingers.
    covered_cost: Cost = 0.7  # For an object on which another stands.
    hidden_cost: Cost = 0.3  # For one of which the arm may hide a part.
    retry_cost: Cost = 1.0  # For a grasp that has just failed,
    retry_distance: Metres = 0.025  # and down to a third of it for a parallel one this far off.
    sameness_weight: float = 0.3  # Of the chance that the part in the fingers is the clicked one's.
    distance_cost: Cost = 0.5  # For each metre from the click.
    surely_reached: Radians = 0.35  # A grasp that is tilted less is only checked if it is chosen.
    height_slack: Metres = 0.015  # The error in a top's height.
    width_slack: Metres = 0.01  # By which an object with a hidden side reads too narrow.
    least_overlap: Metres = 0.006  # Down from the top, that the fingertips must reach.


@dataclass(frozen=True)
class PlanConfig:
    least_reach: Metres = 0.26  # From the base's axis. Between this and the next, the hand
    most_reach: Metres = 0.8  # can point straight down.
    workspace_slack: Metres = 0.005  # The fingers still close round a point this far outside.
    joint_margin: Radians = 0.1  # From a joint's limit, since the arm's own elbow will differ.
    last_joint_margin: Radians = 0.3  # That joint takes up most of the difference.
    unreached: Metres = 0.006  # The error beyond which the joints do not get to a pose.
    margin: Metres = 0.004  # Round the housing, and round the hand on its way.
    most_contacts: Points = 3  # In the hand's way, which may be noise.
    own_margin: Metres = 0.01  # Round an object's points, within which others are its own.
    carried_margin: Metres = 0.03  # Round a held object, for its hidden side.
    corridor: Metres = 0.13  # To each side of the grip site, that a turning hand may sweep.
    headroom: Metres = 0.025  # Over whatever is crossed.
    under_ceiling: Metres = 0.005  # The safety filter lets the hand come this near to it.
    tallest_hidden: Metres = 0.3  # Unseen space that is higher holds no object.
    lift: Metres = 0.115  # Of an object that has no place,
    lift_to_carry: Metres = 0.055  # and the least of one that has.
    droop: float = 0.6  # More for each metre that it reaches out, since its far end may hang down.
    above_place: Metres = 0.04  # From where the object comes straight down.
    lined_up: Metres = 0.005  # From such a pose, within which the hand goes on.
    exact: Metres = 0.0025  # Likewise from the grasp and the place. Friction allows no less.
    creep: Metres = 0.009  # Before a surface, whose place may be misjudged by nearly as much.
    near_target: Metres = 0.1  # Within which a hidden target may be what occupies the place.
    round_target: Metres = 0.05  # That the camera must have seen, round a point
    round_focus: Metres = 0.22  # and round the workspace's middle.
    still_hidden: Share = 0.03  # Of what a sidestep is to uncover, at which it ends.
    good_enough: Share = 0.8  # The chance of a grasp that is worth no sidestep for a better.


@dataclass(frozen=True)
class PlaceConfig:
    snap: Metres = 0.013  # Between a place and its support.
    snap_uncalibrated: Metres = 0.02  # Likewise, until the calibration offset is measured.
    shifts: tuple[Metres, ...] = (0.006, 0.012, 0.018)  # To a free spot, if the place is not one.
    spots_at_point: int = 6  # That are tried for each grasp,
    spots_in_region: int = 48  # and likewise in a region, by whose walls the hand has no room.
    clearance_in_region: Metres = 0.012  # Round the footprint, which leaves room for a finger.
    spare_room: Metres = 0.012  # Round the housing, that a spot in a region should have,
    hidden_side: Metres = 0.04  # even if each neighbour goes on this far behind what shows.
    lowest_in_region: Metres = 0.011  # A height map's cell takes its highest reading, and so noise.
    thickest_floor: Metres = 0.02  # Of a tray or a bowl.
    most_offset_change: Metres = 0.007  # Of the calibration, after which it is planned again.
    set_down: Metres = 0.005  # Of the foot over its support, since an early contact is hard.
    most_fall: Metres = 0.006  # Where the safety filter keeps the hand from going lower.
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
class FollowConfig:
    turn_ahead: Metres = 0.05  # The hand takes the orientation of a point this far along.
    radians_per_metre: float = 10.0  # The turn that counts as much as a distance.
    still: Metres = 0.001  # A hand that moves by less is at rest.
    settled_frames: Frames = 4  # At rest, after which it is taken to be there
    settled: Metres = 0.004  # from this much further away.
    stalled_frames: Frames = 8  # At rest elsewhere, after which it is blocked.
    no_nearer: Frames = 20  # Likewise, for a hand that moves and does not get nearer.
    braking_frames: float = 2.0  # For which the arm may go on after it is told to stop.
    creep: Metres = 0.0035  # The lead near a contact. In robosuite: 2 cm/s, and 25 N if blocked.
    most_aside: Metres = 0.012  # The lead across the path, by which a creeping hand is kept on it.
    creeping_frames: Frames = 4  # At that pace, which show that it beats the friction.
    creep_rise: Metres = 0.00075  # Added for each frame in which friction holds the hand.
    moving: Metres = 0.001  # In a frame. A slower hand is held back.


@dataclass(frozen=True)
class FingerConfig:
    empty_gap: Metres = 0.005  # Fingers that have come this near no longer hold a thicker object.
    touching_gap: Metres = 0.002  # A wider gap may pinch the wall of a cup. The arm agrees.
    stroke: Metres = 0.002  # By which the gap changes once the fingers have begun to move.
    near_wanted: Metres = 0.004  # Open fingers read within this of their opening.
    steady: Metres = 0.001  # A gap that changes by less is at rest.
    steady_frames: Frames = 4  # The Hand reports its gap ten times a second.
    collapsed: Share = 0.6  # Of the gap at the grasp, below which a thin wall no longer fits it.
    settled: Metres = 0.0003  # A gap that shrinks by more in those frames is still closing,
    settling_frames: Frames = 25  # for this long at most, since a soft object goes on giving.
    creeping: Metres = 0.0006  # One that shrinks by more in the air is losing its object,
    given: Metres = 0.001  # once it has given this much in all.
    slid: Metres = 0.003  # A gap that has shrunk by more on the way holds the object higher up.
    hand_delay: Frames = 15  # A real Hand may take a second to respond.
    slipped_frames: Frames = 8  # With a gap that fits no object.
    stroke_frames: Frames = 50  # A delay and a whole stroke, twice over.
    release_frames: Frames = 100  # The arm may first feel its way down to the support.


@dataclass(frozen=True)
class ExecuteConfig:
    attempts: int = 3  # Grasps, before Pick gives up.
    put_backs: int = 2  # Of those, that lifted the wrong thing.
    replans: int = 5  # For a scene that keeps changing, likewise.
    put_back_stalled: Metres = 0.025  # Above where it was taken, within which it has landed.
    most_slide: Metres = 0.03  # By which an object that has slid in the fingers may hang lower.
    near_enough: Metres = 0.012  # From its goal, within which a stalled hand goes on.
    probes: int = 3  # Further ways in, for a hand of which a finger has landed on the object.
    probe_step: Metres = 0.004  # Between them. It is the room that the widest object leaves.
    probe_clearance: Metres = 0.007  # By which the hand is drawn back first.
    release_stalled: Metres = 0.01  # Likewise at the place. It is the furthest an object can fall.


@dataclass(frozen=True)
class VerifyConfig:
    least_lift: Metres = 0.08  # Of the hand, so that an object that has sagged is 5 cm up.
    sag: Metres = 0.025  # By which a held object, or a loaded hand, may hang low.
    trial_lift: Metres = 0.038  # At which the hand pauses, for the camera to see what has risen.
    clear_of_origin: Metres = 0.022  # That the hand rises before the old spot is checked.
    same_surface: Metres = 0.008  # Along a ray, between a point and its later reading.
    lowest_point: Metres = 0.003  # A lower one cannot be told from the table.
    fewest_readings: Points = 12  # Over the last frames, that say anything of an object.
    gone: Share = 0.35  # Of those readings. An object of which fewer still show has moved,
    left_behind: Share = 0.65  # and one of which more do has not.
    patch: Metres = 0.011  # Round the click. That part must come up too,
    patch_left_behind: Share = 0.8  # though the end of a long object rises late.
    carried: Share = 0.5  # Of an object's readings, that show it where the hand would take it.
    all_moved: Share = 0.7  # Of the other objects. Then it is the camera that has moved.
    near_surface: Metres = 0.05  # In front of the hand's way, within which something is in it,
    intruded_points: Points = 5  # at this many of its points.
    frames_to_confirm: Frames = 3  # In a row.
    frames_to_doubt: Frames = 2  # In a row, each of which counts those before it.
    frames_to_search: Frames = 8  # For the object at its place.
    placed: Metres = 0.015  # The 2 cm that count as placed, less the search's error.
    link: Metres = 0.009  # Between points of one object. A pixel spans 5 mm, or more on a slope.
    elongation: float = 3.0  # Length over width, beyond which a mask may miss an end.
    shift_cost: float = 4.0  # Share of the points per metre, so a long object does not slide.
    least_seen: Share = 0.25  # Of the object's points. The hand hides many.
    most_seen_through: Share = 0.5  # Of those that are seen.
    arrived: Share = 0.3  # Of the footprint's area, that new surfaces in a region must cover.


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
    follow: FollowConfig = FollowConfig()
    fingers: FingerConfig = FingerConfig()
    execute: ExecuteConfig = ExecuteConfig()
    verify: VerifyConfig = VerifyConfig()
    hand: Hand = FRANKA_HAND
    table_height: Metres = 0.0
    floor: Metres = -math.inf  # A cell's safety filter keeps the grip site above this,
    ceiling: Metres = math.inf  # and below this.
    workspace: Workspace | None = None
    home: Pose | None = None  # From which the hand's turn is limited, if not from its first pose.
    max_turn: Radians = Limits().max_turn

    def in_cell(self, cell: Cell) -> PickConfig:
        box, table = cell.workspace, cell.table_height
        return replace(
            self,
            hand=cell.fingers.hand,
            table_height=table,
            floor=max(box.low[2], table + cell.limits.table_clearance),
            ceiling=box.high[2],
            workspace=box,
            max_turn=cell.limits.max_turn,
        )
