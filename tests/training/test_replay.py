import numpy as np
import pytest
import torch
from PIL import Image

from policy_core import CggtError
from sim_training.learning.augment import Augmenter, colour_matrices
from sim_training.learning.batches import Sampler
from sim_training.learning.replay import Replay
from sim_training.runs.resolution import resolve
from sim_training.settings import Augmentation
from sim_training.tasks import TASKS

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("ended", [False, True])
def test_returns_stay_inside_an_episode(make_episode, ended):
    replay, episode = Replay(1, 100, 3, 3, 0.5), make_episode(5, ended=ended)
    episode["reward"][:] = (1, 2, 4, 8, 99)
    replay.add(episode)
    replay.add(make_episode(5))
    assert replay.columns["return"][:4].tolist() == [3, 6, 8, 8]
    assert replay.following(np.arange(4)).tolist() == [3, 4, 4, 4]
    assert replay.columns["discount"][:4].tolist() == (
        [0.125, 0, 0, 0] if ended else [0.125, 0.125, 0.25, 0.5]
    )
    assert set(replay.sample(500, RNG)) == {0, 1, 2, 3, 5, 6, 7, 8}


def test_the_cap_holds_and_stacks_survive_the_wrap(make_episode):
    cap, episodes = 200_000, [make_episode(7, seed) for seed in range(20)]
    replay = Replay(cap / 2**30, 10**6, 3, 3, 0.9)
    for episode in episodes:
        replay.add(episode)
    assert sum(column.nbytes for column in replay.columns.values()) <= cap
    assert replay.capacity >= cap // (32 * 32 * 6) - 2  # Six bytes a pixel: each frame once.
    kept = episodes[-(replay.capacity // 7) :]
    stacks = replay.stack("rgb", replay.rows, np.zeros((len(replay.rows), 2), int))
    expected = [e["rgb"][[max(t - 2, 0), max(t - 1, 0), t]] for e in kept for t in range(7)]
    assert np.array_equal(stacks, expected)


@pytest.mark.parametrize(("down", "right"), [(4, -3), (-4, 4), (0, 0)])
def test_a_shift_is_a_crop_of_the_edge_padded_image(make_episode, down, right):
    replay, episode = Replay(1, 100, 1, 3, 0.9), make_episode(3)
    replay.add(episode)
    padded = np.pad(episode["rgb"][1], ((4, 4), (4, 4), (0, 0)), "edge")
    shifted = replay.stack("rgb", np.array([1]), np.array([[down, right]]))
    assert np.array_equal(shifted[0, 0], padded[4 + down : 36 + down, 4 + right : 36 + right])


def test_one_shift_moves_colour_depth_and_mask_together(make_episode):
    episode = make_episode(9)
    episode["depth_mm"][:] = episode["rgb"][..., 0] = episode["true_mask"]
    replay = Replay(1, 100, 3, 3, 0.9)
    replay.add(episode)
    settings = resolve(TASKS["Lift"], "paper", {"architecture": {"image_size": 32}}, "test")
    batch = Sampler(replay, settings, torch.device("cpu")).sample(RNG)
    assert torch.equal(batch.now.depth_mm, batch.true_mask)
    assert torch.equal((batch.now.rgb[..., 0] * 255).round(), batch.true_mask)
    assert not np.array_equal(batch.true_mask[:, -1], episode["true_mask"][batch.rows])


def test_a_third_of_a_turn_of_hue_cycles_the_primaries():
    matrix = colour_matrices(torch.ones(1), torch.tensor([2 * torch.pi / 3]))[0]
    assert torch.allclose(matrix, torch.eye(3).roll(1, 0), atol=1e-6)


def test_augmentation_differs_by_sample_and_not_by_frame():
    augmented = Augmenter(Augmentation(), 32, RNG)(torch.rand(32, 32, 3).expand(2, 3, -1, -1, -1))
    assert torch.equal(augmented[:, 0], augmented[:, 2])
    assert (augmented[0] - augmented[1]).abs().mean() > 0.03
    assert 0 <= augmented.min() <= augmented.max() <= 1


def test_overlay_from_a_folder(tmp_path):
    settings = Augmentation(jitter=0, overlay_folder=str(tmp_path))
    with pytest.raises(CggtError, match=r"no \.jpg"):
        Augmenter(settings, 32, RNG)
    (tmp_path / "kitchen").mkdir()
    Image.new("RGB", (70, 50), (255, 0, 0)).save(tmp_path / "kitchen/RED.PNG")
    blended = Augmenter(settings, 32, RNG)(torch.full((1, 1, 32, 32, 3), 0.2))
    assert torch.allclose(blended, torch.tensor([0.6, 0.1, 0.1]), atol=1e-5)
