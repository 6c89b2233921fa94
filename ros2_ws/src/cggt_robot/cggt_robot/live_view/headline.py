"""What the page says at its top: how things stand, and what to press next."""

from __future__ import annotations

import re
from enum import StrEnum, auto
from typing import NamedTuple

from cggt_robot.jobs.results import ClearResult, Outcome, PickResult
from cggt_robot.status.codes import WHILE_HOLDING, Cause, Code, Mode
from cggt_robot.status.monitor import StatusMonitor
from cggt_robot.status.records import ArmStatus
from cggt_robot.status.selections import Preview
from policy_core.reasons import Reason


class Tone(StrEnum):
    NEUTRAL = auto()
    GOOD = auto()
    MOVING = auto()
    WARNING = auto()
    FAULT = auto()


class Headline(NamedTuple):
    title: str
    sentence: str
    tone: Tone = Tone.NEUTRAL


_STAGES = {
    "looking": ("Looking", "The robot is looking at the table and planning its next move."),
    "reaching": ("Reaching", "The hand is on its way to the object."),
    "grasping": ("Grasping", "The fingers are closing on the object."),
    "lifting": ("Lifting", "The camera is checking that the right object comes up."),
    "holding": ("Lifting", "The fingers are checking their grip."),
    "carrying": ("Carrying", "The object is on its way to its place."),
    "releasing": ("Setting down", "The hand is setting the object down and letting go."),
    "verifying": ("Checking", "The camera is checking that the object has arrived."),
}
_MOTIONS = {
    Mode.HOMING: ("Going home", "The arm is moving to its home position."),
    Mode.PUTTING_BACK: ("Putting back", "The object is going back to where it was picked up."),
    Mode.BACKING_OUT: ("Backing out", "The hand is backing out of a contact."),
    Mode.RUNNING: ("Running", "The policy is driving the arm."),
    Mode.TELEOPERATED: ("Taken over", "A person is driving the arm, until they let go."),
}
_PLAIN_STOPS = (Code.STOP_REQUESTED, Code.HOME_WITH_OBJECT, Code.BUTTON_RELEASED)
_HOLDING = "The hand holds an object. Press Put back, or choose a place and press Go."
_CHOOSE = "Click or tap an object in the picture, or name it."
_NO_ROBOT = Headline("No robot", "The arm's node is not running, or it has died.", Tone.FAULT)


def in_plain_words(text: object) -> str:
    """A cause as a sentence, which names the page's buttons in place of commands."""
    words = re.sub(r"^((doubt|watchdog|stale): )+", "", str(text))
    words = words.replace(WHILE_HOLDING, "Press Put back").replace("Call recover", "Press Recover")
    words = words.replace("run `cggt-robot recover`", "press Recover")
    words = words.replace("run `cggt-robot release`", "press Open the fingers, under Details")
    words = re.sub(r"^cggt_(\w+)", r"the \1 node", words)
    return f"{words[:1].upper()}{words[1:].rstrip('.!')}."


def headline(
    status: StatusMonitor, preview: Preview | None, is_busy: bool, ended: Headline | None
) -> Headline:
    """`preview` is None unless Pick runs. `ended` is how the page's own last job ended."""
    if (arm := status.arm) is None:
        return _NO_ROBOT
    if arm.mode is Mode.FAULT:
        causes = " ".join(map(in_plain_words, arm.causes))
        mend = "" if "Recover" in causes else " Mend the cause, and then press Recover."
        return Headline("Fault", causes + mend, Tone.FAULT)
    if arm.waiting and not arm.dry_run:
        return Headline("Not ready", in_plain_words(arm.waiting), Tone.WARNING)
    if arm.mode.is_moving and (preview is None or arm.mode is not Mode.RUNNING):
        return Headline(*_MOTIONS[arm.mode], Tone.MOVING)
    if arm.mode.is_moving and preview is not None:
        return Headline(*_STAGES.get(preview.stage, _STAGES["looking"]), Tone.MOVING)
    if is_busy:
        return Headline(
            "Working", "A job is running, and the arm may move at any time.", Tone.MOVING
        )
    if hindrance := status.perception_problem:
        return Headline("Not ready", in_plain_words(hindrance), Tone.WARNING)
    if preview is not None and preview.request.target is not None:
        return _of_plan(preview, arm)
    return ended or _at_rest(arm, preview, status.doubt)


def of_result(result: PickResult | ClearResult | Cause, is_holding: bool) -> Headline | None:
    """None where the arm's own state says it all."""
    then = _HOLDING if is_holding else "Choose an object to go on."
    if isinstance(result, Cause):
        return None
    if isinstance(result, ClearResult):
        moved = f"{result.moved} object{'s were' if result.moved != 1 else ' was'} moved."
        if result:
            return Headline("Cleared", f"{moved} The camera sees no more.", Tone.GOOD)
        of_objects = [e.cause for e in result.left] + [e.cause for e in result.dropped]
        causes = filter(None, [result.interruption, *of_objects, result.of_unseen])
        why = " ".join(dict.fromkeys(map(in_plain_words, causes)))
        left = f" {len(result.left)} could not be:" * bool(result.left)
        return Headline("Not cleared", f"{moved}{left} {why} {then}", Tone.WARNING)
    if result.outcome is Outcome.PUT_BACK:
        return Headline("Put back", f"The object is where it was picked up. {then}", Tone.GOOD)
    if result.outcome in (Outcome.REFUSED, Outcome.FAILED):
        return Headline("Not done", f"{in_plain_words(result.cause)} {then}", Tone.WARNING)
    return None


def _of_plan(preview: Preview, arm: ArmStatus) -> Headline:
    if preview.doubt.reason is Reason.SELECTING:
        return Headline("Planning", "The robot is working out a grasp and a path.")
    if preview.doubt:
        title = "Cannot place it there" if arm.holding else "Cannot do that"
        return Headline(title, in_plain_words(preview.doubt), Tone.WARNING)
    what = "lift the object" if preview.request.place is None else "take the object to its place"
    return Headline("Ready", f"The plan is drawn. Press Go to {what}.", Tone.GOOD)


def _at_rest(arm: ArmStatus, preview: Preview | None, doubt: Cause) -> Headline:
    code, dry = arm.cause.code, " This is a dry run, which moves nothing." * arm.dry_run
    then = _HOLDING if arm.holding else _CHOOSE
    if preview is None:
        then = "Press Put back." if arm.holding else "Press Go to run the policy."
    if code is Code.LIFTED and arm.holding:
        return Headline("Lifted", then, Tone.GOOD)
    if code is Code.PLACED:
        return Headline("Placed", f"The camera has seen the object arrive. {then}", Tone.GOOD)
    if code in _PLAIN_STOPS or (arm.holding and not arm.cause):
        return Headline("Stopped", f"The arm is holding still. {then}")
    if code not in (Code.NONE, Code.RECOVERED, Code.LIFTED):
        return Headline("Stopped", f"{in_plain_words(arm.cause)} {then}", Tone.WARNING)
    if preview is None and doubt:
        return Headline("Not ready", in_plain_words(doubt), Tone.WARNING)
    title = "Stopped" if arm.holding else "Ready" if preview is None else "Choose an object"
    return Headline(title, then + dry)
