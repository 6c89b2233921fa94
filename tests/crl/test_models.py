import numpy as np
import pytest
import torch
from torch import nn

from crl_training.games import make_game
from crl_training.games.base import DIRECTIONS
from crl_training.learning.ppo import advantages
from crl_training.learning.soap import Soap
from crl_training.models import make_agent
from crl_training.models.crl import vib
from crl_training.models.grus import Grus
from crl_training.models.mirror import mirrored
from crl_training.models.txt2pi import saturation
from crl_training.recipes import resolve
from crl_training.rollout import roll_out
from crl_training.text import UNKNOWN, Corpus, list_words
from crl_training.tracking import Tracker


def played(name, recipe="fast", **changes):
    torch.manual_seed(0)
    game = make_game(name, 16, limit=8)
    words = list_words([game])
    agent = make_agent(len(words), resolve(name, recipe, changes))
    return agent, roll_out(agent, game, Corpus(game, words), explore=True)


def test_stacked_grus_equal_torchs_own():
    torch.manual_seed(0)
    grus, words, lengths = Grus(3, 8), torch.randn(5, 7, 8), torch.tensor([3, 6, 1, 6, 4])
    outputs = grus(words, torch.arange(7) < lengths[:, None])
    for index, output in enumerate(outputs):
        reference, rows = nn.GRU(8, 4, bidirectional=True), slice(12 * index, 12 * index + 12)
        weights = {}
        for way, suffix in enumerate(("", "_reverse")):
            weights[f"weight_ih_l0{suffix}"] = grus.input_weight[way, rows]
            weights[f"bias_ih_l0{suffix}"] = grus.input_bias[way, rows, 0]
            weights[f"weight_hh_l0{suffix}"] = grus.hidden_weight[3 * way + index]
            weights[f"bias_hh_l0{suffix}"] = grus.hidden_bias[3 * way + index, :, 0]
        reference.load_state_dict(weights)
        for row, length in enumerate(lengths):
            torch.testing.assert_close(output[row, :length], reference(words[row, :length])[0])


def test_sharpness_multiplies_the_scores_of_the_attention_over_the_text():
    # The matching start weighs a key's tokens evenly, so the keys are the same in both.
    runs = (played("messenger-s1", "paper", sharpness=s, start="matching") for s in (1, 5))
    soft, sharp = (agent.read(rollout.episodes).concepts.attention for agent, rollout in runs)
    assert (sharp - soft).abs().max() > 0.01
    torch.testing.assert_close(sharp, (5 * soft.log()).softmax(-1))


def test_several_heads_equal_torchs_own_attention():
    agent, rollout = played("rtfm", "paper", heads=4, start="random")
    passage, concepts = agent.read(rollout.episodes)[:2]
    level = agent.encoder.levels[1]
    query, context = level.query(passage.entities, [concepts.sample[:, :, 0]], passage.goal)
    reference = nn.MultiheadAttention(32, 4, bias=False, batch_first=True)
    reference.load_state_dict(
        {"in_proj_weight": torch.eye(32).repeat(3, 1), "out_proj.weight": torch.eye(32)}
    )
    answer, attention = reference(query, passage.keys[1], passage.values[1])
    torch.testing.assert_close(concepts.attention[:, :, 1], attention)
    torch.testing.assert_close(concepts.mean[:, :, 1], level.distil(answer, context)[0])


def test_with_the_matching_start_an_untrained_name_attends_most_to_a_sentence_that_holds_it():
    def share_found(start):
        agent, rollout = played("rtfm", "paper", start=start)
        corpus, text, names, _ = rollout.episodes
        favourite = agent.read(rollout.episodes).concepts.attention[:, :, 0].argmax(-1)
        read, name = corpus.sentences[text.gather(1, favourite)], corpus.names[names]
        return (read[..., None] == name[:, :, None]).flatten(2).any(-1).float().mean()

    assert share_found("matching") > 0.9 > share_found("random")


def test_plain_crl_has_no_fewer_steps_than_fast_in_any_rtfm():
    for game in ("rtfm", "rtfm-dyna", "rtfm-10x10"):
        assert resolve(game, "paper").steps >= resolve(game, "fast").steps


def test_txt2pis_scale_gives_the_published_channels():
    agent, _ = played("rtfm", model="txt2pi", scale=1)
    assert [layer.board.out_channels // 3 for layer in agent.layers] == [16, 32, 64, 64, 64]


def test_saturation_is_the_spread_of_the_words_scores_past_three():
    is_word = torch.tensor([[True, True, False]])
    assert saturation(torch.tensor([[102.0, 98, -50]]), is_word) == 0
    assert saturation(torch.tensor([[5.0, -5, 50]]), is_word) == pytest.approx((5 - 3) ** 2)


def test_soap_fits_correlated_inputs_far_closer_than_adam():
    torch.manual_seed(0)
    turn = torch.linalg.qr(torch.randn(8, 8)).Q
    inputs = torch.randn(256, 8) * torch.logspace(0, -2, 8) @ turn
    wanted = inputs @ torch.randn(8, 8) + 1

    def error(make_optimiser):
        torch.manual_seed(1)
        layer = nn.Linear(8, 8)
        optimiser = make_optimiser(layer.parameters())
        for step in range(300):
            optimiser.param_groups[0]["lr"] = 0.05 * (1 - step / 300)
            optimiser.zero_grad()
            (layer(inputs) - wanted).square().mean().backward()
            optimiser.step()
        return (layer(inputs) - wanted).square().mean().item()

    soap, adam = (
        error(lambda w: Soap(w, 1, 0)),
        error(lambda w: torch.optim.Adam(w, 1, (0.9, 0.99))),
    )
    assert soap < adam / 100


def test_vib_is_the_divergence_from_a_standard_normal():
    mean, log_variance = torch.randn(2, 6, 4, 2, 3)
    normal = torch.distributions.Normal
    expected = torch.distributions.kl_divergence(
        normal(mean, (log_variance / 2).exp()), normal(0, 1)
    )
    torch.testing.assert_close(vib(mean, log_variance), expected.sum((2, 3)).mean())


@pytest.mark.parametrize(("leak", "low", "high"), [(0, -0.1, 0.3), (3, 3, 100)])
def test_club_measures_how_much_concepts_tell_of_entities(leak, low, high):
    agent, _ = played("rtfm")
    entities = torch.randn(4, 32)[torch.randint(4, (1000,))]
    concepts = torch.randn(1000, 8) + leak * entities[:, :8]
    optimiser = torch.optim.Adam(agent.predictor.parameters(), 1e-2)
    for _ in range(100):
        optimiser.zero_grad()
        agent.club(entities, concepts)["predictor"].backward()
        optimiser.step()
    assert low < agent.club(entities, concepts)["club"] < high


def test_the_predictor_and_the_encoder_learn_from_separate_losses():
    agent, rollout = played("rtfm")
    agent.train()
    for loss, learner in {"club": "encoder", "predictor": "predictor"}.items():
        agent.zero_grad()
        agent.decide(agent.read(rollout.episodes), rollout.frames).losses[loss].backward()
        reached = {name.split(".")[0] for name, p in agent.named_parameters() if p.grad is not None}
        assert reached == {learner}


@pytest.mark.parametrize("game", ["rtfm-nl", "messenger-s3"])
def test_the_policy_hears_of_names_and_text_only_through_concepts(game):
    agent, rollout = played(game)
    episodes = rollout.episodes
    others = episodes._replace(text=episodes.text.roll(1, 0), names=episodes.names.roll(1, 0))

    def is_deaf():
        first, second = (agent.decide(agent.read(e), rollout.frames) for e in (episodes, others))
        return torch.equal(first.logits, second.logits)

    assert not is_deaf()
    for level in agent.encoder.levels:
        nn.init.zeros_(level.bottleneck[-1].weight)
    assert is_deaf()


@pytest.mark.parametrize(
    ("game", "recipe", "changes"),
    [
        ("rtfm-dyna-groups-nl", "fast", {"concepts": 4}),
        ("rtfm-10x10-nl", "paper", {"concepts": 1}),
        ("rtfm-groups", "paper", {"concepts": 3, "width": 6, "attention": "tokens"}),
        ("rtfm-nl", "fast", {"model": "txt2pi"}),
        ("messenger-s3", "paper", {"heads": 4, "motion": True}),
        ("messenger-s3", "fast", {"concepts": 2}),
    ],
)
def test_an_update_meets_the_policy_that_acted_whatever_else_is_in_the_batch(game, recipe, changes):
    agent, rollout = played(game, recipe, **changes)
    steps = rollout.frames.episode < 3
    reading = agent.read(rollout.episodes.select(torch.arange(3)))
    value = agent.decide(reading, rollout.frames.select(steps)).value
    torch.testing.assert_close(value, rollout.values[steps])


def test_advantages_with_a_full_trace_are_discounted_returns():
    _, rollout = played("rtfm")
    returns = advantages(rollout, 0.9, 1.0) + rollout.values
    for episode in range(16):
        rewards = rollout.rewards[rollout.frames.episode == episode].tolist()
        assert returns[episode].item() == pytest.approx(
            sum(r * 0.9**t for t, r in enumerate(rewards)), abs=1e-5
        )


def test_a_move_on_the_mirrored_board_is_the_same_move():
    cells, moves = torch.randint(1, 5, (200, 1, 2)), torch.tensor(list(DIRECTIONS.values()))
    turned, directions = mirrored(torch.cat([cells, cells + moves], 1), 6)
    assert len(turned[:, 0].unique(dim=0)) == 3
    assert torch.equal(turned[:, 1:] - turned[:, :1], moves[directions])


def test_the_tracker_tells_twins_apart_from_observations_alone():
    game, rows = make_game("messenger-s3", 500), np.arange(500)
    seen = game.reset()
    tracker = Tracker(seen)
    slots = (seen.positions[:, :, None] == game.cells[:, None]).all(-1).argmax(-1)
    for _ in range(5):
        step = game.step(np.full(500, 4), restart=False)
        seen, rows = step.observation, rows[~step.done[rows]]
        tracker.follow(seen, rows)
    frames = tracker.frames(seen, rows)
    true_cells = game.cells[rows[:, None], slots[rows]]
    is_right = (frames.cells[:, 0, 1:].numpy() == true_cells).all(-1)
    assert is_right[frames.visible[:, 0]].mean() > 0.98


def test_unseen_and_missing_words_are_ordinary_input():
    game = make_game("messenger-s2", 8, limit=3)
    words = list_words([game])
    game.sentences = [("", "Zorp ünïcode 狗 " * 40)[i % 2] for i in range(len(game.sentences))]
    corpus = Corpus(game, words)
    agent = make_agent(len(words), resolve("messenger-s2"))
    assert (corpus.sentences[:, 0] == UNKNOWN).all()
    assert roll_out(agent, game, corpus, explore=False).values.isfinite().all()
