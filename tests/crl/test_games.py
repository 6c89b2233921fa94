import io
import json
import re
import subprocess
import sys

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from crl_training.cli import main
from crl_training.errors import CrlError
from crl_training.games import make_game, rtfm_text
from crl_training.games.gymnasium_env import GameEnv
from crl_training.games.messenger_data import ENTITIES, built_in_data, read_data
from crl_training.games.rtfm_dynamics import draw_dynamics
from crl_training.sentences import all_words
from crl_training.text import list_words

# Measured on the original games: episodes, then the means of win, length, return and pick-up.
ORIGINAL = {
    "rtfm train random": (8000, 0.1234, 19.66, -1.126, 0.496),
    "rtfm-nl train random": (2000, 0.1230, 20.33, -1.141, 0.500),
    "rtfm-groups train random": (2000, 0.1225, 20.57, -1.146, 0.498),
    "rtfm-groups-nl train random": (2000, 0.1255, 19.75, -1.124, 0.505),
    "rtfm train stay": (10, 0, 1000, -20.98, 0),
    "rtfm-dyna train random": (6000, 0.0410, 3.24, -0.963, 0.195),
    "rtfm-dyna train stay": (6000, 0, 2.88, -1.038, 0),
    "rtfm-dyna-groups-nl train random": (1500, 0.0327, 3.27, -0.980, 0.189),
    "rtfm-dyna-groups-nl train stay": (1500, 0, 2.91, -1.038, 0),
    "rtfm-10x10 train random": (3000, 0.1300, 100.60, -2.732, 0.502),
    "rtfm-10x10-dyna train random": (4000, 0.0257, 8.51, -1.099, 0.114),
    "rtfm-10x10-dyna train stay": (4000, 0, 7.72, -1.134, 0),
    "rtfm-10x10-dyna-groups-nl train random": (800, 0.0288, 8.42, -1.091, 0.116),
    "messenger-s1 train random": (100000, 0.0787, 3.71, -0.082, None),
    "messenger-s1 test random": (100000, 0.0793, 3.71, -0.081, None),
    "messenger-s1 train stay": (1000, 0, 4, 0, None),
    "messenger-s2 train random": (1200, 0.0208, 30.30, -0.528, 0.324),
    "messenger-s2 train stay": (1200, 0, 28.80, -0.522, 0.318),
    "messenger-s2 test random": (6000, 0.0500, 35.35, -0.397, 0.252),
    "messenger-s2 test stay": (1200, 0.0250, 34.70, -0.407, 0.200),
    "messenger-s3 train random": (3000, 0.0130, 23.96, -0.824, 0.214),
    "messenger-s3 train stay": (1200, 0, 25.69, -0.826, 0.199),
}


@pytest.mark.parametrize("case", ORIGINAL)
def test_blind_play_matches_the_original_within_four_standard_errors(case):
    (name, split, policy), (theirs, *means) = case.split(), ORIGINAL[case]
    ours, rng = min(theirs, 20_000), np.random.default_rng(1)
    game = make_game(name, ours, split=split)
    game.reset()
    playing, (won, length, total, got) = np.ones(ours, bool), np.zeros((4, ours))
    while playing.any():
        actions = (
            rng.integers(5, size=ours)
            if policy == "random"
            else np.full(ours, game.actions.index("stay"))
        )
        step = game.step(actions, restart=False)
        # The original Messenger leaves the timeout's -1 to its trainer.
        total += playing * (step.reward + step.timed_out * name.startswith("messenger"))
        won, length = won + playing * step.won, length + playing
        got = np.maximum(got, playing & (step.observation.held > 0))
        playing &= ~step.done
    for sample, mean, rounding in zip(
        (won, length, total, got), means, (5e-5, 5e-3, 5e-4, 5e-4), strict=True
    ):
        if mean is not None:
            assert (
                abs(sample.mean() - mean)
                <= 4 * sample.std() * (1 / ours + 1 / theirs) ** 0.5 + rounding
            )


@pytest.mark.parametrize("split", ["held-out", "val", "test"])
def test_prose_states_each_fact_once_and_its_new_wordings_are_new(split):
    game = make_game("rtfm-groups-prose", 300, split=split)
    known, said = set(list_words([make_game("rtfm-groups-prose")])), []
    for text, entities in zip(game.reset().text, game.entities, strict=True):
        goal, document = game.text_of(text).split("\n")
        (team,) = (team for team in rtfm_text.TEAMS if team in goal)
        target, _, right, _ = (game.names[entity].split() for entity in entities)
        sentences = [game.sentences[index] for index in text[1:]]
        assert any(team in each and target[1] in all_words(each) for each in sentences)
        assert any({target[0], right[0]} <= set(all_words(each)) for each in sentences)
        names = (*rtfm_text.MONSTERS, *rtfm_text.MODIFIERS, *rtfm_text.ELEMENTS)
        assert [all_words(document).count(name) for name in names] == [1] * len(names)
        said += all_words(document)
    unknown = np.mean([word not in known for word in said])
    assert unknown == 0 if split == "held-out" else unknown > 0.25


@pytest.mark.parametrize("name", ["rtfm", "rtfm-skewed", "rtfm-groups-nl"])
def test_rtfms_text_tells_the_target_and_its_weapon(name):
    game = make_game(name, 300, split="held-out")
    for text, entities in zip(game.reset().text, game.entities, strict=True):
        goal, *document = (game.sentences[index] for index in text)
        (team,) = (team for team in rtfm_text.TEAMS if team in goal)
        target, other, right, wrong = (game.names[entity].split() for entity in entities)

        def says(*words, document=document):
            return any(all(re.search(rf"\b{word}\b", s) for word in words) for s in document)

        assert (says(team, target[1]), says(team, other[1])) == (True, False)
        assert (says(target[0], right[0]), says(target[0], wrong[0])) == (True, False)
        assert says(other[0], wrong[0])


def test_the_skewed_games_target_is_mostly_cold_and_the_other_monster_is_of_another_element():
    game = make_game("rtfm-skewed", 4000)
    game.reset()
    target, other = np.array([name.partition(" ")[0] for name in game.names])[game.entities.T[:2]]
    shares = [np.mean(target == element) for element in rtfm_text.ELEMENTS]
    assert shares == pytest.approx(np.array([64, 16, 4, 1]) / 85, abs=0.02)
    assert (target != other).all() and set(other) == set(rtfm_text.ELEMENTS)


def test_rtfms_halves_are_disjoint_and_the_same_in_every_process():
    def half(held_out):
        teams, weaknesses = draw_dynamics(3, 4, held_out, 3000, np.random.default_rng(0))
        return set(map(tuple, np.hstack([teams, weaknesses])[..., 0].tolist()))

    assert (len(half(False)), len(half(True)), len(half(False) | half(True))) == (72, 72, 144)
    code = "from crl_training.games import make_game as m; print(m('rtfm-groups', 9).reset().text)"
    printed = {
        subprocess.check_output([sys.executable, "-c", code], env={"PYTHONHASHSEED": s})
        for s in "12"
    }
    assert len(printed) == 1


def test_a_monster_hides_a_weapon_and_order_hides_roles():
    game = make_game("rtfm", 1)
    game.reset()
    game.cells[0] = ((4, 4), (2, 2), (4, 4), (1, 3))
    target, other, _, wrong = game.entities[0]
    assert game.observe().entities[0].tolist() == [0, other, wrong, target]


def test_stage_threes_manual_describes_each_entity_and_one_that_is_absent():
    game, manuals = make_game("messenger-s3", 200, split="val"), built_in_data().manuals["val"]
    about = {sentence: key for key, sentences in manuals.items() for sentence in sentences}
    roles = ("enemy", "message", "goal", "enemy", "enemy")
    kinds = ("chaser", "fleeing", "immovable")
    for text, entities, movements in zip(
        game.reset().text, game.entities, game.movements, strict=True
    ):
        present = {
            (ENTITIES[e - 1], r, kinds[m])
            for e, r, m in zip(entities, roles, movements, strict=True)
        }
        ((entity, role, movement),) = {about[game.sentences[index]] for index in text} - present
        assert len(present) == 5
        assert (entity, role != "enemy", movement != kinds[movements[0]]) == (
            ENTITIES[entities[0] - 1],
            True,
            True,
        )


def test_messengers_val_and_test_give_entities_new_roles():
    games = built_in_data().games
    roles = {
        name: {pair for game in listed for pair in enumerate(game)}
        for name, listed in games.items()
    }
    assert [len(listed) for listed in games.values()] == [40, 4, 32, 32]
    assert not (roles["train_multi_comb"] | roles["train_single_comb"]) & (
        roles["val"] | roles["test"]
    )
    assert not set(games["val"]) & set(games["test"])


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "texts").mkdir()
    (tmp_path / "games.json").write_text(json.dumps(built_in_data().games).upper(), "utf-8-sig")
    for split, manuals in built_in_data().manuals.items():
        nested = {}
        for (entity, role, movement), sentences in manuals.items():
            nested.setdefault(entity, {}).setdefault(role, {})[movement] = sentences
        (tmp_path / f"texts/text_{split}.json").write_text(json.dumps(nested))
    return tmp_path


def test_a_data_folder_reads_whole(folder):
    assert read_data(folder) == built_in_data()


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("games.json", None, "cannot read .*games.json"),
        ("games.json", '{"val": [', "not valid JSON.*line 1"),
        ("games.json", "{}", "train_multi_comb must be a list"),
        ("texts/text_val.json", '{"dogg": {}}', "text_val.json.*Did you mean 'dog'"),
        ("texts/text_val.json", '{"dog": {"goal": {"chaser": "x"}}}', "list of strings"),
        ("texts/text_train.json", "{}", "train text lacks"),
    ],
)
def test_a_malformed_data_folder_names_the_cause(folder, file, content, cause):
    (folder / file).unlink()
    if content:
        (folder / file).write_text(content)
    with pytest.raises(CrlError, match=cause):
        make_game("messenger-s2", data=folder)


@pytest.mark.parametrize("name", ["RTFM-dyna-nl", "rtfm-prose", "messenger-s3"])
def test_gymnasium_accepts_the_wrapper(name):
    check_env(GameEnv(name), skip_render_check=True)


def test_a_person_can_win_or_mistype(monkeypatch, capsys):
    game = make_game("messenger-s1", seed=4)
    game.reset()
    wanted = game.units[0, 2 if game.held[0] else 1] // 2
    key = {(5, 3): "w", (5, 7): "s", (3, 5): "a", (7, 5): "D"}[tuple(wanted)]
    monkeypatch.setattr("sys.stdin", io.StringIO(f"?\n{key}\n{key}\n"))
    assert main(["play", "messenger-s1", "--seed", "4"]) == 0
    assert capsys.readouterr().out.endswith("You win. Return: 1.00\n")
    assert main(["play", "rtmf"]) == 1
    assert "Did you mean 'rtfm'" in capsys.readouterr().err
