"""Why a policy's answer should not be acted on: a code for programs, and a sentence for people."""

import enum
from typing import NamedTuple


class Reason(enum.StrEnum):
    """The code of a doubt. Its value is its name in lower case.

    The troubleshooting page is made from these lines.
    """

    # Doubts of the policy's input
    NO_DEPTH = enum.auto()
    """The depth image has almost no readings.
    Remedy: Uncover the lens, and check that the depth stream is on."""
    WRONG_DEPTH = enum.auto()
    """The depth is in a wrong unit, is OpenGL's buffer, or is the range along each ray.
    Remedy: Pass metres along the optical axis."""
    WRONG_IMAGE = enum.auto()
    """The frame seems to be upside down or mirrored.
    Remedy: Flip colour and depth as the sentence says."""
    WRONG_INTRINSICS = enum.auto()
    """The intrinsics do not fit the frame.
    Remedy: Pass the colour camera's, at the frame's own resolution."""
    WRONG_CAMERA_POSE = enum.auto()
    """The camera's pose does not put the table where it should be.
    Remedy: Pass the colour optical frame's pose, in the frame that the sentence names."""
    WRONG_ROBOT_STATE = enum.auto()
    """The hand's pose, the joints or the finger gap disagree with each other or with the depth.
    Remedy: Pass what the sentence names."""
    WRONG_POINT = enum.auto()
    """The target or the place is in another frame or unit.
    Remedy: Give metres in the base frame, or in robosuite's world to `Policy.reset`."""
    NO_TARGET = enum.auto()
    """Pick has not been told what to pick.
    Remedy: Click on an object, or run `cggt-robot pick`."""

    # Doubts of the networks
    NOT_FINITE = enum.auto()
    """The networks answered with NaN or infinity.
    Remedy: Copy or export the checkpoint again."""
    IMPLAUSIBLE_CONCEPT = enum.auto()
    """A task's policy places an object where the depth shows none.
    Remedy: Put the object in view, and remove others that resemble it."""
    STALLED = enum.auto()
    """A task's policy has missed its object five times, or has got no nearer to its goal for
    15 s.
    Remedy: Check the calibration and the objects' sizes, or correct and fine-tune the policy."""

    # Pick's doubts of the scene and the selection
    MISCALIBRATED = enum.auto()
    """The table changed height by 18 mm, every object moved at once, or the hand was seen 35 mm
    from its pose or was seen through.
    Remedy: Calibrate again, and stiffen the camera's stand."""
    SELECTING = enum.auto()
    """Pick has no plan yet.
    Remedy: Wait for about a second."""
    NO_OBJECT = enum.auto()
    """The point is on the bare table, or in the air more than 4 cm from any object.
    Remedy: Choose a point on the object itself."""
    UNSEEN = enum.auto()
    """The point is hidden, or outside the picture.
    Remedy: Move the object or the camera."""
    TOO_LITTLE_DEPTH = enum.auto()
    """The object seems clear, or three quarters of it give no depth.
    Remedy: Give it a matte surface, such as tape, or move it by hand."""
    LOST = enum.auto()
    """The object has gone, and none like it has appeared within 15 cm. One that has only moved is
    followed. Or a task's policy takes the support for its object.
    Remedy: Select it again, or put it back in view."""
    TABLE_EMPTY = enum.auto()
    """The target was `anything`, and there is no loose object within reach.
    Remedy: Nothing, unless objects lie outside the picture or the workspace."""
    FIXTURE = enum.auto()
    """It seems to be a bin, a tray or a wall, or is more than 36 cm long.
    Remedy: Choose another object."""
    COVERED = enum.auto()
    """Another object stands on it or in it, or lies across every grasp.
    Remedy: Pick the upper object first."""
    NO_MATCH = enum.auto()
    """No object scores more than -2 for the words.
    Remedy: Name the kind of object, or use the camera's full resolution."""
    AMBIGUOUS = enum.auto()
    """A second object's score for the words is within 1 of the best.
    Remedy: Add a colour, or use one of the points that the sentence lists."""
    NO_LANGUAGE_MODEL = enum.auto()
    """The extra `words` is missing, or its model cannot be loaded.
    Remedy: Install the extra, and let it download the model or set `CGGT_WORDS_MODEL`."""
    NOT_HELD = enum.auto()
    """Pick was asked to place what the fingers hold, and has not seen that object lifted.
    Remedy: Run `cggt-robot put-back`, and pick it again."""

    # Pick's doubts of the grasp
    TOO_WIDE = enum.auto()
    """The object has no grasp, and is wider than the fingers' opening less 4 mm.
    Remedy: Stand it on a side that leaves a narrower part free."""
    TOO_TALL = enum.auto()
    """Its top is more than 31.5 cm above the table.
    Remedy: Lay it down."""
    TOO_LOW = enum.auto()
    """The table or the safety filter's floor keeps the fingertips from getting round it.
    Remedy: Check the cell's `table_height` and `limits.table_clearance`, or raise the object."""
    NO_HEADROOM = enum.auto()
    """The workspace is too low for the hand to rise 8 cm from the grasp.
    Remedy: Raise `workspace.high` in the cell file."""
    NO_ROOM = enum.auto()
    """It would have a grasp if it stood alone, but the hand would meet a neighbour or enter unseen
    space.
    Remedy: Pick its neighbours first, or move it from the wall."""
    NO_GRASP = enum.auto()
    """For some other cause, no grasp has a 40% chance of holding.
    Remedy: Turn the object over, or train Pick on it with `--things`."""

    # Pick's doubts of the path and the place
    NO_PATH = enum.auto()
    """For each of the best 30 grasps, the hand, the forearm or the held object would touch
    something, or a joint would come to its limit.
    Remedy: Remove tall objects, or move the target towards the middle."""
    OUT_OF_REACH = enum.auto()
    """The object is not 0.26 to 0.8 m from the base.
    Remedy: Move it into that range."""
    OUTSIDE_WORKSPACE = enum.auto()
    """The object lies outside the cell's workspace.
    Remedy: Move it, or enlarge `workspace` in the cell file."""
    PLACE_OUT_OF_REACH = enum.auto()
    """The place is not 0.26 to 0.8 m from the base.
    Remedy: Choose one in that range."""
    PLACE_OUTSIDE_WORKSPACE = enum.auto()
    """The place lies outside the cell's workspace.
    Remedy: Choose another, or enlarge `workspace` in the cell file."""
    PLACE_BEYOND_LIMITS = enum.auto()
    """The workspace or `limits.table_clearance` would stop the hand short of the place.
    Remedy: Choose another place, or change those limits."""
    PLACE_UNDER_TABLE = enum.auto()
    """The place is lower than the table that the camera sees.
    Remedy: Give the height of the table's top."""
    PLACE_IN_THE_AIR = enum.auto()
    """The camera sees no surface at that height, or the place is on the target itself.
    Remedy: Choose a point on a surface."""
    PLACE_ON_EDGE = enum.auto()
    """The surface does not extend 8 mm past the spot on every side, or is clearly round.
    Remedy: Choose a point further from the edge."""
    PLACE_OCCUPIED = enum.auto()
    """Another object is within 8 mm of where the target would come down. If it came during the
    transfer, the fingers stay shut.
    Remedy: Choose another place."""
    PLACE_FULL = enum.auto()
    """The object fits nowhere in the region.
    Remedy: Empty the tray, or give a larger region."""
    PLACE_NO_ROOM = enum.auto()
    """With each good grasp, the open fingers or the hand would meet a neighbour at the place.
    Remedy: Choose a place with more room round it."""
    PLACE_UNSEEN = enum.auto()
    """More than a fifth of the object's footprint at the place is hidden, outside the picture or
    without depth.
    Remedy: Choose a place that the camera sees."""

    # Pick's doubts during the motion
    GAVE_UP = enum.auto()
    """Three times the fingers closed on nothing, dropped the object, or could not come down to it.
    Remedy: Turn the object, and check the calibration with `cggt-robot doctor`."""
    SLIPPED = enum.auto()
    """For 0.8 s the gap between the loaded fingers was under 5 mm, or read fully open. They stay
    shut.
    Remedy: Take any object from them, and run `cggt-robot release`."""
    DROPPED = enum.auto()
    """The fingers closed fully on the way to the place. Or a task's policy has seen its lifted
    object lie short of the goal for 0.8 s.
    Remedy: Find the object. If it is heavy, raise `dynamics.grasp_force`."""
    PATH_BLOCKED = enum.auto()
    """In the last of three tries, the hand stalled on its way to the object.
    Remedy: Remove whatever the camera cannot see there, such as glass."""
    BLOCKED = enum.auto()
    """The loaded hand stalled more than 1 cm short of its goal. The fingers stay shut.
    Remedy: Run `cggt-robot put-back`, or `place` with another place."""
    NOT_RELEASED = enum.auto()
    """The fingers have not opened 10 s after they were told to.
    Remedy: Check the Hand in Desk."""
    TOO_MUCH_FORCE = enum.auto()
    """`Controller` was given a force over `limits.max_force`.
    Remedy: Free the arm, and call `reset`."""
    TOO_HEAVY = enum.auto()
    """`Controller` found that the object weighs more than 80% of `limits.max_force`.
    Remedy: Set it down, and use a lighter one or a higher limit."""

    # Pick's doubts of the result
    NOT_LIFTED = enum.auto()
    """Twice, the target stayed where it stood, the hand could not rise, or the target began to
    slip. The fingers are open.
    Remedy: Check that the object is loose, and turn it."""
    WRONG_OBJECT = enum.auto()
    """Twice, another object came up, and was put back. The fingers are open.
    Remedy: Move the objects apart."""
    LIFT_UNSEEN = enum.auto()
    """The camera sees neither the object nor its spot, even after the arm has turned aside. The
    fingers stay shut.
    Remedy: See what they hold, and run `cggt-robot put-back`."""
    NOT_PLACED = enum.auto()
    """The object has fallen, toppled or moved since its release.
    Remedy: Pick it again, and set a round object down in a tray."""
    PLACING_UNSEEN = enum.auto()
    """The object is hidden at the place, even after the arm has turned aside.
    Remedy: Check the place yourself."""


class Doubt(NamedTuple):
    reason: Reason
    sentence: str
