"""A task's policy says when it is done, and doubts an episode that has gone wrong."""

import numpy as np
import pytest

from benchmarks.task_doubts import play
from policy_core import Goal, load_policy
from policy_core.errors import InputError
from policy_core.io.checkpoint import Checkpoint
from policy_core.reasons import Reason
from policy_core.runtime.progress import ProgressConfig, ProgressMonitor, SlipDetector
from sim_training.evaluation.evaluator import env_for
from sim_training.tasks import TASKS

GOAL = Goal(carried="cube", support="base", low=(-0.02, -0.02, 0.05), high=(0.02, 0.02, 0.09))
HOME, CUBE, ABOVE, ON_BASE = (0, 0, 0.25), (0, 0.1, 0.02), (0, 0.1, 0.12), (0, -0.1, 0.07)
# Each row is the seconds that a move takes, and at its end the hand, the cube and the fingers.
TAKE = [(2, CUBE, CUBE, False), (0.5, CUBE, CUBE, True)]
LIFT = [*TAKE, (1, ABOVE, ABOVE, True), (0.5, ABOVE, ABOVE, True)]
CARRY = [*LIFT, (1, ON_BASE, ON_BASE, True)]
LEAVE = [(1, HOME, ON_BASE, False), (1, HOME, ON_BASE, False)]
MISS = [*TAKE, (1, ABOVE, CUBE, True)]
IN_BASE = (0, -0.1, 0.025)


def followed(moves):
    monitor, last = ProgressMonitor(GOAL, 0.1), (HOME, CUBE)
    for seconds, *end, is_closing in moves:
        for hand, cube in np.linspace(last, end, round(10 * seconds)):
            monitor.see({"gripper": hand, "cube": cube, "base": np.array(IN_BASE)}, is_closing)
        last = end
    return "done" if monitor.is_done else monitor.doubt and monitor.doubt.reason


@pytest.mark.parametrize(
    ("moves", "outcome"),
    [
        ([*CARRY, *LEAVE], "done"),
        ([*MISS * 3, *CARRY, *LEAVE], "done"),
        ([*CARRY, (2, ON_BASE, ON_BASE, True)], None),
        ([*CARRY, (17, ON_BASE, ON_BASE, True)], Reason.STALLED),
        (MISS * 5, Reason.STALLED),
        ([*MISS * 5, *CARRY, *LEAVE], Reason.STALLED),
        ([*LIFT, (0.2, ABOVE, CUBE, True), (1.2, ABOVE, CUBE, True)], Reason.DROPPED),
        ([(1, ABOVE, IN_BASE, False), (1.2, ABOVE, IN_BASE, False)], Reason.LOST),
        ([(2, ABOVE, ON_BASE, False), (2, ABOVE, ON_BASE, False)], None),
        ([(30, HOME, CUBE, False)], None),
    ],
    ids=[
        "placed",
        "at the fourth try",
        "not yet let go",
        "never let go",
        "missed five times",
        "the doubt stands",
        "dropped",
        "taken for its support",
        "there without being carried",
        "an arm that is off",
    ],
)
def test_an_episode_is_judged_by_its_concepts(moves, outcome):
    assert followed(moves) == outcome


def test_it_is_not_done_while_the_fingers_still_grip_what_it_has_let_go():
    monitor = ProgressMonitor(GOAL, 0.1)

    def stay(hand, cube, is_closing, gap):
        concepts = {"gripper": np.array(hand), "cube": np.array(cube), "base": np.array(IN_BASE)}
        for _ in range(12):
            monitor.see(concepts, is_closing, gap)
        return monitor.is_done

    for step in [(HOME, CUBE, False, 0.08), (CUBE, CUBE, False, 0.08), (ABOVE, ABOVE, True, 0.04)]:
        stay(*step)
    assert not stay(HOME, ON_BASE, False, 0.04)
    assert stay(HOME, ON_BASE, False, 0.08)


@pytest.mark.parametrize(
    ("millimetres", "has_slipped"),
    [
        ([80, 60, 42, 42, 42, 20, 2], True),
        ([80, 60, 42, 42, 42, 42], False),
        ([80, 60, 40, 20, 2, 2], False),
        ([80, 80, 80, 50, 20, 2], False),
        ([80, 42, 42, 42, 60, 80, 40, 2], False),
        ([80, 50, 30, 30, 30, 20, 20], False),
    ],
    ids=["slipped", "held", "missed", "late fingers", "let go, then missed", "turned in the grip"],
)
def test_a_slip_is_a_grip_that_has_shut(millimetres, has_slipped):
    detector = SlipDetector(ProgressConfig())
    for gap in millimetres:
        detector.see(gap / 1000, is_closing=True)
    assert detector.has_slipped == has_slipped


@pytest.mark.parametrize("task", TASKS.values(), ids=list(TASKS))
def test_a_shipped_checkpoint_has_its_tasks_goal(task):
    assert load_policy(task.name).goal == task.goal
    assert (task.goal is None) == (task.workspace is None)


@pytest.fixture(scope="module")
def stack():
    policy = load_policy("Stack")
    return env_for(policy.spec), policy


@pytest.mark.parametrize(
    ("fault", "reason", "seconds"),
    [
        ("taken_away", Reason.IMPLAUSIBLE_CONCEPT, 3),
        ("too_slippery_to_lift", Reason.DROPPED, 3),
        ("slips_in_the_air", Reason.DROPPED, 1),
    ],
)
def test_a_fault_is_doubted_and_named(stack, fault, reason, seconds):
    played = play(*stack, fault, 2)
    assert played.reason is reason and played.seconds_wrong <= seconds and not played.is_done


def test_a_support_that_is_lifted_in_the_objects_place_is_no_success(stack):
    assert play(*stack, "taken_away", 2000)[:3] == (False, False, Reason.LOST)


def test_it_is_done_once_the_cube_stands_and_not_after_the_episode_has_ended(stack):
    env, policy = stack
    assert play(env, policy, "none", 2)[:3] == (True, True, None)
    policy.end()
    assert not policy.answer(env.frame()).is_done


def test_a_damaged_goal_is_named(tmp_path):
    stored = Checkpoint.read("Lift")
    training = stored.training | {"goal": {"carried": "cube"}}
    Checkpoint(stored.spec, stored.weights, training).write(file := tmp_path / "a.safetensors")
    with pytest.raises(InputError, match="damaged goal"):
        load_policy(file)
