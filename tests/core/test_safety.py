import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from policy_core.geometry.pose import Pose
from policy_core.safety import SPEED_PER_OFFSET, Limits, SafetyFilter, UnsafeError

LIMITS, BOX, TABLE = Limits(max_turn=0.5), ((0.4, -0.1, -0.05), (0.5, 0.1, 0.15)), 0.0
START, NO_FORCE = Pose.from_rotvec((0.45, 0, 0.1), (3, 0, 0)), np.zeros(3)


def make_filter():
    safety = SafetyFilter(LIMITS, BOX, TABLE)
    safety.reset(START)
    return safety


def action(z=0.0, gripper=0.0):
    return np.array([0, 0, z, 0, 0, 0, gripper])


steps = st.tuples(
    arrays(float, 7, elements=st.floats(-1, 1)),
    arrays(float, 3, elements=st.floats(-14, 14)),
    st.integers(1, 15),
)


@given(st.lists(steps, min_size=1, max_size=12), st.floats(0, 1))
def test_no_actions_take_the_target_out_of_the_box_or_past_a_cap(sequence, response):
    safety, measured, last = make_filter(), START, START
    for command, force, repeats in sequence:
        for _ in range(repeats):
            target = safety.target(command, measured, force).pose
            offset = target.position - measured.position
            is_low = measured.position[2] < LIMITS.landing_height
            assert (target.position >= (*BOX[0][:2], TABLE + LIMITS.table_clearance)).all()
            assert (target.position <= BOX[1]).all()
            assert np.linalg.norm(offset) * SPEED_PER_OFFSET <= LIMITS.max_speed + 1e-9
            descent = LIMITS.landing_speed if is_low else LIMITS.max_descent_speed
            assert -offset[2] * SPEED_PER_OFFSET <= descent + 1e-9
            assert np.linalg.norm(START.turn_to(target)) <= LIMITS.max_turn + 1e-9
            assert (
                np.linalg.norm(last.turn_to(target)) * SPEED_PER_OFFSET
                <= LIMITS.max_turn_speed + 1e-9
            )
            moved = Pose.from_rotvec(response * offset, response * measured.turn_to(target))
            measured = Pose(measured.position + moved.position, moved.rotation @ measured.rotation)
            last = target


@given(arrays(float, 3, elements=st.floats(-2, 2)))
def test_the_target_is_in_the_box_wherever_the_arm_was_pushed(position):
    target = make_filter().target(action(), Pose(position), NO_FORCE).pose.position
    assert (target >= BOX[0]).all()
    assert (target <= BOX[1]).all()


def test_a_small_action_means_what_it_means_in_robosuite():
    target = make_filter().target(np.array([0.2, -0.1, 0.1, 0, 0, 0.1, 0]), START, NO_FORCE).pose
    assert target.position - START.position == pytest.approx([0.01, -0.005, 0.005])
    assert START.turn_to(target) == pytest.approx([0, 0, 0.05])


def test_frozen_rotations_ignore_a_sagging_arm():
    sagged = Pose(START.position, Pose.from_rotvec(NO_FORCE, (0.1, 0, 0)).rotation @ START.rotation)
    assert make_filter().target(action(), sagged, NO_FORCE).pose.rotation == pytest.approx(
        START.rotation
    )


def test_the_target_yields_to_a_contact_and_can_leave_it():
    support = np.array([0, 0, 12.0])
    assert make_filter().target(action(-1), START, support).pose.position[2] == pytest.approx(0.1)
    assert make_filter().target(action(0.2), START, support).pose.position[2] == pytest.approx(0.11)


def test_the_gripper_is_debounced():
    safety = make_filter()
    closed = [
        safety.target(action(gripper=g), START, NO_FORCE).gripper_closed
        for g in (1, 1, -1, 1, 1, 1, -1, 1)
    ]
    assert closed == [False] * 5 + [True] * 3


@pytest.mark.parametrize(
    ("command", "force", "cause"),
    [
        (action(np.nan), 0, "NaN"),
        (action(np.inf), 0, "infinity"),
        (action(50), 0, "has the size 50"),
        (np.zeros(4), 0, "7 values"),
        (action(), 26, "26 N"),
        (action(), np.nan, "force"),
    ],
)
def test_unsafe_input_is_refused(command, force, cause):
    with pytest.raises(UnsafeError, match=cause):
        make_filter().target(command, START, np.array([force, 0, 0]))
