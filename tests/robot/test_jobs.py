"""The job layer's decisions, on a scripted table. tests/graph/test_jobs_graph.py has a real one."""

import numpy as np
import pytest

from cggt_robot.jobs.clearing import Clearing
from cggt_robot.jobs.looking import FREE_RADIUS, list_objects, region_of, workspace_of
from cggt_robot.jobs.picking import Picker
from cggt_robot.jobs.results import Outcome
from cggt_robot.status.codes import NO_CAUSE, STOP_REQUESTED, Cause, Code, Mode, RefusedError
from cggt_robot.status.records import ArmStatus
from cggt_robot.status.selections import LOOKING, Answer, SeenObject
from policy_core import Reason, Region
from policy_core.io.cell import Cell
from policy_core.io.cell_camera import CellCamera, aimed
from policy_core.io.checkpoint import Checkpoint
from policy_core.pick.request import HELD, Anything, Request

CELL = Cell.trained_for(Checkpoint.read("Pick").spec, 0.0)
TRAY = Region.box((0.4, -0.27), (0.65, -0.1))
PLACED = Cause("placed", Code.PLACED)


def doubt(reason):
    return Cause(str(reason), Code.DOUBT, reason)


def seen(x, y, reason=None, outline=None, is_selected=False):
    point = (x, y, 0.02)
    return SeenObject(
        id=1,
        position=point,
        size=(0.04,) * 3,
        is_pickable=reason is None,
        reason=reason,
        point=point,
        outline=outline or Region.around((x, y, 0), 0.02),
        is_selected=is_selected,
    )


class Table:
    """Each object has the ends of its next picks, or a reason for which it is always refused."""

    cell = CELL

    def __init__(self, objects, fixtures=(), **arm):
        self.objects, self.fixtures, self.log = objects, fixtures, []
        self.arm, self.blindness = ArmStatus(**{"mode": Mode.DISARMED} | arm), None
        self.interrupted, self.knows_load = None, True

    def select(self, request):
        self.request, target = request, request.target
        if self.blindness or target is None:
            cause = doubt(self.blindness or Reason.NO_TARGET)
            return Answer(doubt=cause, interrupted=self.interrupted)
        if target == HELD:
            return Answer(doubt=NO_CAUSE if self.knows_load else doubt(Reason.NOT_HELD))
        refused = {at: fate for at, fate in self.objects.items() if isinstance(fate, Reason)}
        wanted = [at for at in self.objects if at not in refused and target.allows(np.array(at))]
        self.chosen = wanted[0] if wanted else None
        return Answer(
            doubt=NO_CAUSE if wanted else doubt(Reason.TABLE_EMPTY),
            stage=LOOKING,
            objects=[seen(*at, refused.get(at), None, at == self.chosen) for at in self.objects],
            fixtures=self.fixtures,
        )

    def run(self, on_stage):
        answer, is_held = self.select(self.request), self.request.target == HELD
        assert self.arm.mode is Mode.READY or self.arm.cause == PLACED or is_held
        fate = [] if is_held else self.objects[self.chosen]
        end = fate.pop(0) if fate else PLACED
        self.log.append("place held" if is_held else self.chosen)
        if end == PLACED and not is_held:
            del self.objects[self.chosen]
        mode = Mode.FAULT if end.code is Code.TOO_MUCH_FORCE else Mode.STOPPED
        is_holding = end == STOP_REQUESTED or end.reason is Reason.BLOCKED
        self.arm = ArmStatus(mode=mode, cause=end, holding=is_holding)
        told = end if end.code is Code.DOUBT else NO_CAUSE
        return end, answer.model_copy(update={"stage": "carrying", "doubt": told})

    def home(self):
        self.log.append("home")
        self.arm = ArmStatus(mode=Mode.READY)

    def put_back(self):
        self.log.append("put back")
        self.arm = ArmStatus(mode=Mode.READY)


def clear(table):
    return Clearing(Picker(table), workspace_of(table), TRAY).run()


A, B, C = (0.4, 0.1), (0.5, 0.1), (0.6, 0.2)


def test_it_goes_from_one_object_to_the_next_without_homing_and_leaves_the_tray_alone():
    table = Table({A: [], (0.5, -0.2): [], B: [], (0.7, -0.2): []})
    result = clear(table)
    assert table.log == ["home", (0.7, -0.2), A, B, "home"]
    assert result and str(result) == "3 moved, 0 left"


def test_a_failed_object_is_tried_again_after_the_others():
    table = Table({A: [doubt(Reason.BLOCKED)], B: []})
    result = clear(table)
    assert table.log == ["home", A, "put back", B, A, "home"]
    assert result and [each.outcome for each in result.picks] == ["failed", "placed", "placed"]


def test_a_try_that_ends_in_an_empty_look_is_a_failure_and_no_refusal():
    class Knocking(Table):
        def run(self, on_stage):
            on_stage("reaching")
            del self.objects[self.chosen]
            self.arm = ArmStatus(mode=Mode.STOPPED, cause=(gone := doubt(Reason.TABLE_EMPTY)))
            return gone, Answer(doubt=gone, stage=LOOKING)

    result = clear(Knocking({A: []}))
    assert str(result) == "0 moved, 1 failed tries, 0 left"
    assert result.picks[0].object.position[:2] == A


def test_it_ends_with_what_is_left_and_why():
    result = clear(Table({A: [doubt(Reason.GAVE_UP)] * 9, B: Reason.TOO_WIDE, C: []}))
    left = {each.object.position[:2]: each.cause.reason for each in result.left}
    assert not result and (result.moved, left) == (1, {A: Reason.GAVE_UP, B: Reason.TOO_WIDE})
    assert "too wide for the hand" in str(result)


@pytest.mark.parametrize("end", [STOP_REQUESTED, Cause("26 N", Code.TOO_MUCH_FORCE)])
def test_nothing_moves_after_a_stop_or_a_fault(end):
    table = Table({A: [], B: [end], C: []})
    result = clear(table)
    assert table.log == ["home", A, B]
    assert not result and (result.moved, result.interruption) == (1, end)


def test_it_gives_up_when_one_object_after_another_fails():
    table = Table({(0.35 + n / 25, 0.1): [doubt(Reason.GAVE_UP)] for n in range(9)})
    result = clear(table)
    assert len(result.picks) == 6 and "6 picks in a row" in str(result)


def test_a_table_that_the_camera_sees_only_in_part_is_never_called_clear():
    table, camera = Table({A: []}), CellCamera.at(aimed((0.5, -0.3, 0.5), (0.5, -0.15, 0)))
    table.cell = CELL.model_copy(update={"camera": camera})
    result = clear(table)
    assert (bool(result), result.moved, result.left) == (False, 1, ())
    assert 0.2 < result.unseen < 0.9 and "objects may be left there" in str(result)


def test_a_table_from_which_an_object_was_dropped_is_never_called_clear():
    result = clear(Table({A: [doubt(Reason.DROPPED)], B: []}))
    assert (bool(result), result.left, len(result.dropped)) == (False, (), 1)
    assert "at 0.400 0.100 0.020: it fell on its way" in str(result)


def test_a_camera_that_is_doubted_never_gives_a_cleared_table():
    table = Table({A: []})
    table.blindness = Reason.MISCALIBRATED
    assert clear(table).interruption.reason is Reason.MISCALIBRATED
    with pytest.raises(RefusedError):
        list_objects(table)


@pytest.mark.parametrize(("knows_load", "first"), [(True, "place held"), (False, "put back")])
def test_a_job_goes_on_with_what_a_stopped_one_left_in_the_hand(knows_load, first):
    for job in (clear, lambda table: Picker(table).resume()):
        table = Table({A: []}, mode=Mode.STOPPED, holding=True)
        table.knows_load, table.interrupted = knows_load, Request(target=Anything(), place=TRAY)
        assert job(table) and table.log[0] == first


@pytest.mark.parametrize(
    ("arm", "outcome", "reason"),
    [
        ({"mode": Mode.RUNNING}, Outcome.REFUSED, Code.BUSY),
        ({"mode": Mode.STOPPED, "holding": True}, Outcome.REFUSED, Code.HOLDING),
        ({"mode": Mode.FAULT, "cause": Cause("reflex", Code.REFLEX)}, Outcome.FAULT, Code.REFLEX),
    ],
)
def test_a_pick_moves_no_arm_that_is_busy_loaded_or_faulty(arm, outcome, reason):
    table = Table({A: []}, **arm)
    result = Picker(table).pick(Request(target=Anything()))
    assert (result.outcome, result.reason, table.log) == (outcome, reason, [])


def test_an_object_between_two_views_is_listed_once():
    objects = list_objects(Table({(0.5, 0.0): [], A: Reason.TOO_LOW, (0.1, 0.0): []}))
    assert [(each.id, each.reason) for each in objects] == [(1, None), (2, Reason.TOO_LOW)]


def test_a_point_means_the_tray_round_it_or_else_the_free_table():
    ends = [((0.4, -0.3), (0.41, -0.1)), ((0.4, -0.1), (0.6, -0.09)), ((0.6, -0.3), (0.61, -0.1))]
    walls = [Region.box(*each).model_copy(update={"rim": 0.04}) for each in ends]
    walls.append(Region.box((0.5, -0.09), (0.52, 0.1)).model_copy(update={"rim": 0.16}))
    table = Table({}, [seen(*each.middle[:2], outline=each) for each in walls])
    tray, free = (region_of(table, point) for point in ((0.5, -0.2, 0), (0.5, 0.2, 0)))
    assert (tray.rim, tray.area) == (0.04, pytest.approx(0.21**2, rel=0.03))
    assert (free.rim, free.area) == (None, pytest.approx(np.pi * FREE_RADIUS**2, rel=0.03))
