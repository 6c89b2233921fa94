import numpy as np
import pytest

from sim_training.randomisation.depth_sensor import DepthSensor, training_noise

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


def test_deploys_frames_lack_as_much_as_real_ones_and_things_less_than_the_table():
    depth = 1 / np.linspace(1.1, 2, 84, dtype="f4")[:, None].repeat(84, 1)
    item = np.s_[38:46, 38:46]
    depth[item] -= 0.04
    lost = np.array([DepthSensor.draw(RNG).measure(depth, 115, RNG) == 0 for _ in range(200)])
    shares = lost.mean((1, 2))
    assert 0.15 < np.median(shares) < 0.35 and shares.min() < 0.09 and shares.max() > 0.49
    assert 0.05 < lost[:, *item].mean() < 0.23 and lost[:, *item].mean() < shares.mean() / 2
