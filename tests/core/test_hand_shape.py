import numpy as np
import pytest

from policy_core.geometry.hand import Hand
from policy_core.geometry.pose import Pose
from policy_core.io.cell import Fingers


def test_the_default_is_the_franka_hand_as_desk_has_it():
    hand = Fingers().hand
    assert hand == Hand()
    assert hand.widest_object == pytest.approx(0.076)
    desk = Pose.from_rotvec((0, 0, 0.1034), (0, 0, -np.pi / 4))
    assert hand.end_effector_in_flange.distance_to(desk) == pytest.approx((0, 0), abs=1e-6)
    grip = Pose.from_rotvec((0, 0, 0.0965), (0, 0, -3 * np.pi / 4))
    assert hand.grip_in_flange.distance_to(grip) == pytest.approx((0, 0), abs=1e-6)


def test_longer_fingers_leave_the_housing_where_it_is_on_the_flange():
    def on_flange(hand):
        heights = hand.grip_in_flange.apply(hand.points(0.04))[:, 2]
        corners = hand.grip_in_flange.apply(hand.housing)[:, 2]
        stock = hand.stock_grip(hand.grip_in_flange).position[2]
        return np.array([heights.min(), *corners, stock, heights.max()])

    longer = Fingers(extra_length=0.05).hand
    assert on_flange(longer) - on_flange(Hand()) == pytest.approx([0, 0, 0, 0, 0.05])
    beside_the_fingers = np.array([[0.09, 0, -0.05]])
    assert Hand().arm_and_fingers(beside_the_fingers)[0].all()
    assert not longer.arm_and_fingers(beside_the_fingers)[0].any()
