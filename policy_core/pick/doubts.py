"""The sentence that the operator reads for each of Pick's reasons."""

from policy_core.pick.config import PickConfig
from policy_core.pick.terms import MODEL_VARIABLE, TALLEST, USUAL_MODEL
from policy_core.reasons import Doubt, Reason

_SENTENCES = {
    Reason.MISCALIBRATED: "the depth disagrees with the hand's pose or the table's: check the "
    "calibration",
    Reason.NO_OBJECT: "there is nothing at the point: choose a point on the object itself",
    Reason.UNSEEN: "the camera cannot see the point: it is hidden, or outside the picture",
    Reason.TOO_LITTLE_DEPTH: "the object gives too little depth: it may be clear, shiny or black",
    Reason.LOST: "the target is lost: it is no longer where it was",
    Reason.TABLE_EMPTY: "the camera sees no loose object within reach",
    Reason.FIXTURE: "that is a bin, a tray or a fixture, and no object to pick",
    Reason.COVERED: "another object lies on the target: pick that one first",
    Reason.NO_MATCH: "no object that the camera sees matches the words",
    Reason.AMBIGUOUS: "the words match more than one object equally well",
    Reason.NO_LANGUAGE_MODEL: "words need their extra and its model: pip install '.[words]', and "
    f"let it download {USUAL_MODEL} or set {MODEL_VARIABLE} to a folder that holds it",
    Reason.NOT_HELD: "the fingers hold no object that Pick has seen lifted",
    Reason.PLACE_FULL: "the object fits nowhere in the region, which is too small or is full",
    Reason.NO_GRASP: "no grasp of the object is likely to hold it as it lies",
    Reason.NO_PATH: "the arm has no path to the object or the place that keeps clear of the scene "
    "and within its joints' limits",
    Reason.PATH_BLOCKED: "the hand was stopped on its way to the object",
    Reason.WRONG_OBJECT: "another object came up with the fingers, and was put back",
    Reason.LIFT_UNSEEN: "the camera cannot see whether the fingers hold the target",
    Reason.TOO_WIDE: "the object is too wide for the hand, which takes {widest:.0f} mm",
    Reason.TOO_TALL: "the object is too tall: its top must be within {tallest:.0f} cm of the table",
    Reason.TOO_LOW: "the object is too low for the fingers to hold: check the cell's table_height "
    "and table_clearance, which keep the hand above it",
    Reason.NO_HEADROOM: "the cell's workspace is too low to lift the object: raise its top",
    Reason.NO_ROOM: "there is no room for the fingers and the hand: move its neighbours away",
    Reason.OUT_OF_REACH: "the object is out of reach, which is {reach} from the base",
    Reason.OUTSIDE_WORKSPACE: "the target is out of reach: it lies outside the cell's workspace",
    Reason.PLACE_OUT_OF_REACH: "the place is out of reach, which is {reach} from the base",
    Reason.PLACE_OUTSIDE_WORKSPACE: "the place is out of reach: it lies outside the cell's "
    "workspace",
    Reason.PLACE_BEYOND_LIMITS: "the place is higher or lower than the cell's limits let the "
    "hand go",
    Reason.PLACE_UNDER_TABLE: "the place is under the table: choose a point on its top",
    Reason.PLACE_IN_THE_AIR: "the place is in the air: choose a point on a surface",
    Reason.PLACE_ON_EDGE: "the place is on a rim or an edge, where the object would fall",
    Reason.PLACE_OCCUPIED: "the place is occupied: the object would be inside or against another",
    Reason.PLACE_NO_ROOM: "there is no room at the place for the hand and its open fingers",
    Reason.PLACE_UNSEEN: "the camera cannot see the place: it is hidden, outside the picture, or "
    "gives no depth",
    Reason.GAVE_UP: "the grasp was missed or dropped {attempts} times",
    Reason.SLIPPED: "the object has slipped in the fingers, which stay shut in case they still "
    "hold it",
    Reason.DROPPED: "the object has fallen out of the fingers on its way to the place",
    Reason.BLOCKED: "the hand was stopped short of its goal, and still holds the object",
    Reason.NOT_RELEASED: "the fingers did not open at the place",
    Reason.NOT_LIFTED: "the object was not lifted: it stayed where it stood, or began to slip",
    Reason.NOT_PLACED: "the object was released, but does not stand at the place: it has fallen "
    "or moved",
    Reason.PLACING_UNSEEN: "the object was released, but the camera cannot see it at the place",
}
# `Reason` is in the order of the stages. This is each one's first.
_STAGES = {
    Reason.NO_DEPTH: "scene",
    Reason.SELECTING: "select",
    Reason.TOO_WIDE: "grasp",
    Reason.NO_PATH: "plan",
    Reason.GAVE_UP: "execute",
    Reason.NOT_LIFTED: "verify",
}


def doubt_for(reason: Reason, config: PickConfig) -> Doubt:
    sentence = _SENTENCES[reason].format(
        widest=config.hand.widest_object * 1000,
        tallest=TALLEST * 100,
        reach=f"{config.plan.least_reach} to {config.plan.most_reach} m",
        attempts=config.execute.attempts,
    )
    return Doubt(reason, sentence)


def stage_of(reason: Reason) -> str:
    """The stage that gives this doubt."""
    order = list(Reason)
    return [stage for first, stage in _STAGES.items() if order.index(first) <= order.index(reason)][
        -1
    ]
