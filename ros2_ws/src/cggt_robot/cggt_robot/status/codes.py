"""The arm's modes, and the code of each outcome, stop, fault and refusal."""

from __future__ import annotations

from enum import StrEnum, auto
from typing import NamedTuple

from policy_core.errors import CggtError
from policy_core.reasons import Reason
from policy_core.safety import UnsafeError


class Mode(StrEnum):
    DISARMED = "disarmed"
    HOMING = "homing"
    READY = "ready"
    RUNNING = "running"
    TELEOPERATED = "teleoperated"
    PUTTING_BACK = "putting back"
    BACKING_OUT = "backing out"
    STOPPED = "stopped"
    FAULT = "fault"

    @property
    def is_moving(self) -> bool:
        return self.follows_actions or self in (Mode.HOMING, Mode.PUTTING_BACK, Mode.BACKING_OUT)

    @property
    def follows_actions(self) -> bool:
        """A policy's, or a person's."""
        return self in (Mode.RUNNING, Mode.TELEOPERATED)


class Code(StrEnum):
    """Its value is its name in lower case. The troubleshooting page is made from these lines."""

    NONE = auto()
    OTHER = auto()

    # Outcomes
    LIFTED = auto()
    """The policy is done, and the arm confirms that it has lifted an object.
    Remedy: Place it, or run `cggt-robot put-back`."""
    PLACED = auto()
    """The policy is done, and the arm confirms that it has set an object down.
    Remedy: Nothing."""
    UNCONFIRMED = auto()
    """The policy says that it is done, but the hand has neither lifted nor placed.
    Remedy: Treat it as a failure."""
    HOME_WITH_OBJECT = auto()
    """Homing has ended with an object in the fingers.
    Remedy: Run `cggt-robot put-back`, or take the object and run `cggt-robot release`."""
    RECOVERED = auto()
    """A fault has been cleared.
    Remedy: Run `cggt-robot home`."""

    # Stops, with nothing wrong in the cell
    STOP_REQUESTED = auto()
    """Someone called `stop`, or cancelled a job.
    Remedy: Run `cggt-robot home` or `resume`."""
    REQUESTER_GONE = auto()
    """The program that began the motion has ended or hung.
    Remedy: Run it again, and keep it running until the motion ends."""
    TAKEN_OVER = auto()
    """A person has pressed a dead-man button, which ends the policy's episode or the job.
    Remedy: Nothing."""
    BUTTON_RELEASED = auto()
    """The dead-man button was released.
    Remedy: Press it again, or run `cggt-robot home`."""
    TELEOP_SILENT = auto()
    """The person's device sent nothing for 150 ms.
    Remedy: Check its cable, release the button, and press it again."""
    SHUTTING_DOWN = auto()
    """The arm node is ending.
    Remedy: Launch it again."""
    TIME_LIMIT = auto()
    """The episode has lasted for the parameter `episode_seconds`.
    Remedy: Home the arm. Raise that parameter if you have lowered the speed limits."""
    DOUBT = auto()
    """The policy does not trust its own answer.
    Remedy: Find its reason in the tables below."""
    TOO_HEAVY = auto()
    """The object pulls down with more than 80% of `limits.max_force`.
    Remedy: Put it back, and check that it is not stuck."""
    SLIPPED = auto()
    """The object has left the fingers, or was slipping and has been set down.
    Remedy: Find it. If it is heavy, raise `dynamics.grasp_force`."""
    ORIGIN_OCCUPIED = auto()
    """Something else now stands where the held object was picked up.
    Remedy: Remove that, or use `cggt-robot place`."""
    WAY_BLOCKED = auto()
    """Something too tall to pass over stands on the way home.
    Remedy: Move it, or raise `workspace.high`."""
    NO_SUPPORT = auto()
    """The hand went down, and found nothing to set the object on.
    Remedy: Take the object, and run `cggt-robot release`."""

    # Faults of the robot
    TOO_MUCH_FORCE = auto()
    """The contact force is over `limits.max_force`, not counting the bias and a held object's
    weight.
    Remedy: Remove the obstacle, and run `cggt-robot recover`."""
    NO_FORCE_ESTIMATE = auto()
    """The robot reports a wrench of zeros, as it does near a singularity.
    Remedy: Disarm, and bend the arm by hand."""
    OSCILLATION = auto()
    """A joint swept to and fro three times in 8 s, by 3 degrees more than its target explains. The
    robot now holds itself.
    Remedy: Set `dynamics.friction` to zeros, and check the load in Desk."""
    MOTION_TIMEOUT = auto()
    """A motion took 30 s or four times what its path should, or the fingers took 20 s.
    Remedy: Disarm, and bend the elbow by hand or free the fingers."""
    HAND_FAILED = auto()
    """The Hand refused a command, or gave no answer for 15 s.
    Remedy: Home the Hand in Desk, and run `cggt-robot recover`."""
    WRONG_END_EFFECTOR = auto()
    """Desk's end-effector frame is 1 mm or more from the cell file's.
    Remedy: Make Desk and `fingers.extra_length` agree."""
    LINK_LOST = auto()
    """The link to the robot is down. The node keeps trying to connect.
    Remedy: Check the cable, and activate FCI."""
    ARM_SILENT = auto()
    """The arm gave no state for 150 ms, or the watchdog had no pose for 5 frames.
    Remedy: Check the cable, and the computer's load."""
    BAD_ARM_STATE = auto()
    """The arm's state holds NaN, or its clock stepped back while it moved.
    Remedy: Launch again. If it recurs, restart the robot."""
    ROBOT_ERROR = auto()
    """The robot stopped itself with another error.
    Remedy: Read the sentence, which is libfranka's, and run `cggt-robot recover`."""
    REFLEX = auto()
    """The robot's own collision reflex has stopped it.
    Remedy: Free the arm, and run `cggt-robot recover`."""
    USER_STOP = auto()
    """The user stop is pressed.
    Remedy: Release it. On an FR3, also choose Execution in Desk."""
    GUIDING = auto()
    """The arm is being guided.
    Remedy: Let go of the guiding buttons."""
    RECOVERING = auto()
    """The robot is clearing an error.
    Remedy: Wait for it."""
    LOCKED = auto()
    """The robot is not ready.
    Remedy: Unlock the joints in Desk, and confirm any message there."""

    # Faults of the other nodes
    NOT_EXCLUSIVE = auto()
    """The graph has two policies, watchdogs, cameras or arm nodes, or a simulated node beside a
    real arm.
    Remedy: End one, or give it another `ROS_DOMAIN_ID`. A killed node counts for 6 s more."""
    NODE_SILENT = auto()
    """The camera, the depth node, the policy or the watchdog sent nothing for 150 ms.
    Remedy: Run `cggt-robot status` to see which, and check the camera's cable."""
    STALE_FRAME = auto()
    """An action answered a frame that was over 150 ms old.
    Remedy: Close other programs, or use an exported checkpoint."""
    CLOCK_MISMATCH = auto()
    """For 5 frames, the camera's stamps were 0.1 s ahead of the arm's or 0.5 s behind.
    Remedy: Give all nodes one clock, and the same `use_sim_time`."""
    BAD_ACTION = auto()
    """An action was not seven finite values between -1 and 1.
    Remedy: Mend the program that publishes it."""
    MALFORMED_STATUS = auto()
    """The policy's or the watchdog's status, or a reply, could not be read.
    Remedy: Run the same version of cggt in every node."""

    # Faults that the watchdog finds
    CAMERA_FROZEN = auto()
    """The same depth image came three times.
    Remedy: Unplug the camera, and plug it in again."""
    LENS_COVERED = auto()
    """For 5 frames, under 8% of the table gave depth.
    Remedy: Uncover the lens, or cover a glossy table."""
    CAMERA_MOVED = auto()
    """For 5 frames, the table was 30 mm from its height, or a visible end of the hand was 30 mm
    from its pose.
    Remedy: Calibrate again."""
    WRONG_DEPTH_UNIT = auto()
    """The table is where it should be once the depth is divided by a power of ten.
    Remedy: Publish millimetres as 16UC1, or metres as 32FC1."""
    WORKSPACE_UNSEEN = auto()
    """By the calibration, the camera sees under a quarter of the workspace. After `clear`, it
    means that any part of the region is outside the picture.
    Remedy: Aim the camera at it, and calibrate again."""
    CONCEPT_MISMATCH = auto()
    """For 5 steps, the policy placed the gripper 60 mm from where the arm has it.
    Remedy: Check the mask in the live view, and train for your cell."""
    WRONG_TABLE_HEIGHT = auto()
    """The table is more than 13 mm from the cell file's height, and the policy is not Pick.
    Remedy: Correct `table_height`. `cggt-robot doctor` measures it."""

    # Refusals
    BUSY = auto()
    """The arm is moving, or this client's last job has not ended.
    Remedy: Wait, or run `cggt-robot stop`."""
    IN_FAULT = auto()
    """The arm has a fault.
    Remedy: Mend its cause, and run `cggt-robot recover`."""
    NO_FAULT = auto()
    """There is no fault to recover from.
    Remedy: Nothing."""
    NOT_HOME = auto()
    """An episode starts only from home, and a disarmed arm cannot be taken over.
    Remedy: Run `cggt-robot home`."""
    TOO_FAR_FROM_HOME = auto()
    """The hand is too far outside the workspace, or turned too far, to home safely.
    Remedy: Disarm, and guide it over the table with the fingers pointing down."""
    HOLDING = auto()
    """The hand holds an object.
    Remedy: Run `cggt-robot put-back`, or take the object and run `cggt-robot release`."""
    NOT_HOLDING = auto()
    """The hand holds nothing to put back or to place.
    Remedy: Nothing."""
    ORIGIN_UNKNOWN = auto()
    """Neither the arm node nor the policy node saw the held object picked up.
    Remedy: Take it, and run `cggt-robot release`."""
    DRY_RUN = auto()
    """A dry run was asked to move the fingers.
    Remedy: Launch without `dry_run:=true`."""
    UNKNOWN_REQUEST = auto()
    """The request names no motion, or the arm node has restarted since it was sent.
    Remedy: Send it again, under a new name."""
    WRONG_CHECKPOINT = auto()
    """A job needs Pick and the graph runs another policy, or a new checkpoint is still loading.
    Remedy: Run `cggt-robot use Pick`, or wait."""
    NOTHING_TO_RESUME = auto()
    """There is no stopped pick that is safe to go on with.
    Remedy: Begin a new one."""


class Cause(NamedTuple):
    """A sentence for people, and a code for programs."""

    sentence: str
    code: Code = Code.OTHER
    reason: Reason | None = None
    """With `Code.DOUBT`, the policy's own code."""

    def __bool__(self) -> bool:
        return self.code != Code.NONE

    def __str__(self) -> str:
        return self.sentence

    def prefixed(self, words: str) -> Cause:
        return self._replace(sentence=f"{words}: {self}")


NO_CAUSE = Cause("", Code.NONE)
STOP_REQUESTED = Cause("stopped on request", Code.STOP_REQUESTED)
TAKEN_OVER = Cause("a person has taken over", Code.TAKEN_OVER)
BUTTON_RELEASED = Cause("the dead-man button was released", Code.BUTTON_RELEASED)
TELEOP_SILENT = Cause(
    "the person's device fell silent. Release its dead-man button, and press it again",
    Code.TELEOP_SILENT,
)
RECOVERED = Cause("recovered", Code.RECOVERED)
HOME_WITH_OBJECT = Cause("the hand is above home, and still holds an object", Code.HOME_WITH_OBJECT)
WHILE_HOLDING = "Run `cggt-robot put-back`, or take the object and run `cggt-robot release`"


class CodedError(CggtError):
    code = Code.OTHER
    """Of an error that is raised without one."""

    def __init__(
        self, sentence: str, code: Code | None = None, reason: Reason | None = None
    ) -> None:
        super().__init__(sentence)
        self.code, self.reason = code or self.code, reason


class RefusedError(CodedError):
    """A request that the arm's state does not allow."""


class StopError(CodedError):
    """The motion cannot go on, though nothing is wrong with the cell. The arm holds."""


class FaultError(CodedError):
    """Something is wrong with the cell. The arm holds until it is told to recover."""


def cause_of(error: CggtError) -> Cause:
    if isinstance(error, CodedError):
        return Cause(str(error), error.code, error.reason)
    # Once an action has been checked, the safety filter objects only to a force.
    return Cause(str(error), Code.TOO_MUCH_FORCE if isinstance(error, UnsafeError) else Code.OTHER)
