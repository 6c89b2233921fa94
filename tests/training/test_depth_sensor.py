import numpy as np
import pytest

from sim_training.looks.depth_sensor import DepthSensor, training_noise

RNG = np.random.default_rng(0)


def test_noise_grows_with_the_square_of_range():
    sensor = DepthSensor(hole_share=0)
    near, far = (sensor.measure(np.full((200, 200), z, "f4"), 100, RNG).std() for z in (0.5, 1.0))
    assert (near, far) == pytest.approx((0.001, 0.004), rel=0.1)


def test_an_edge_casts_a_shadow_as_wide_as_the_disparities_differ():
    depth = np.full((20, 100), 1.0, "f4")
    depth[:, 50:70] = 0.5
    sensor = DepthSensor(hole_share=0, blur=0)
    raw = sensor.measure(depth, 300, RNG)
    assert np.flatnonzero(raw[10] == 0).tolist() == list(range(36, 50))  # 300 * 0.05 * (2 - 1) = 15
    assert sensor.filtered(raw)[10, 36:50] == pytest.approx(1, abs=0.02)


def test_training_noise_is_unbiased_and_scales_with_strength():
    depth = np.full((100, 100), 0.7, "f4")
    weak, strong = (training_noise(depth, strength, RNG) for strength in (0.1, 1))
    assert strong.mean() == pytest.approx(0.7, abs=3e-4)
    assert strong.std() > 3 * weak.std() > 0
