import re
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from crl_training import Board, CrlError, load_agent, make_game
from crl_training.agent import TextAgent
from crl_training.checkpoint import Checkpoint
from crl_training.cli import main
from crl_training.learning.trainer import Plan, train
from crl_training.recipes import resolve
from crl_training.rollout import roll_out
from crl_training.text import Corpus

TEXT = (
    "Bring down the REBEL ENCLAVE\r\nWolf, imp and bat draw their pay from the rebel enclave. "
    "Star Alliance recruits: ghost, zombie, jaguar. The order of the forest relies upon panther, "
    "goblin, shaman! Anything icy and cold shatters under blessed or arcane hardware. Gleaming and "
    "soldiers hardware snuffs out fire critters. Poison? Try fanatical, mysterious. "
    "lightning hates grandmasters, shimmering"
)
THINGS = [
    ("cold wolf", (4, 1)),
    ("fire ghost", (4, 4)),
    ("blessed axe", (1, 1)),
    ("gleaming spear", (1, 3)),
]
BOARD = Board(6, (1, 2), THINGS)


@pytest.fixture(scope="module")
def agent():
    return load_agent("rtfm")


@pytest.mark.parametrize(
    ("team", "direction"), [("REBEL ENCLAVE", "up"), ("star alliance", "down")]
)
def test_it_reads_a_strangers_wording_and_goes_for_the_right_weapon(agent, team, direction):
    agent.reset(TEXT.replace("REBEL ENCLAVE", team))
    answer = agent.step(BOARD)
    assert answer.direction == direction
    assert answer.things == [name for name, _ in THINGS] and answer.concepts.shape == (4, 2, 4)
    assert any(sentence.startswith("Wolf, imp") for sentence in answer.attended[0])


@pytest.mark.parametrize(
    ("name", "changes"),
    [("rtfm-10x10-dyna-prose", {}), ("messenger-s3", {}), ("rtfm-nl", {"model": "txt2pi"})],
)
def test_through_gymnasium_it_acts_as_it_does_in_evaluation(name, changes, tmp_path):
    changes |= {"steps": 20, "episodes": 4, "curriculum": ()}
    checkpoint = Checkpoint.read(train(Plan(name, resolve(name, "fast", changes)), tmp_path))
    game, agent = make_game(name, limit=12), TextAgent(checkpoint)
    env = gymnasium.make(f"crl_training:crl/{name}-v0", limit=12)
    for seed in range(5):
        game.rng = np.random.default_rng(seed)
        judged = roll_out(checkpoint.agent(), game, Corpus(game, checkpoint.words), explore=False)
        info, is_over, actions = env.reset(seed=seed)[1], False, []
        agent.reset(info["text"])
        while not is_over:
            actions.append(agent.step(info["board"]).action)
            _, _, is_over, _, info = env.step(actions[-1])
        assert actions == judged.actions.tolist()


@pytest.mark.parametrize(
    ("text", "board", "cause"),
    [
        ("", BOARD, "2 to 100 sentences, not 0"),
        ("hunt. " + "word " * 65, BOARD, "over 64 words"),
        (TEXT, BOARD._replace(side=7), "6 or 10"),
        (TEXT, BOARD._replace(agent=(0, 2)), "the agent is at .* from 1 to 4"),
        (TEXT, BOARD._replace(things=[("cold wlof", (2, 2))]), "Did you mean 'cold wolf'"),
        (TEXT, BOARD._replace(things=[]), "1 to 16 entities"),
    ],
)
def test_bad_input_names_its_cause(agent, text, board, cause):
    with pytest.raises(CrlError, match=cause):
        agent.reset(text)
        agent.step(board)


def test_the_docs_example_wins():
    page = (Path(__file__).parents[2] / "docs/how-to/crl.md").read_text()
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert names["info"]["won"]


def test_the_agent_can_be_watched(capsys):
    assert main(["play", "RTFM-dyna-groups-prose", "--agent", "rtfm", "--seed", "1"]) == 0
    printed = capsys.readouterr().out
    assert len(re.findall(r"( [+-]\d\.\d){4}", printed)) == 8 and "You win" in printed
    assert main(["play", "messenger-s1", "--agent", "rtfm"]) == 1
    assert "cannot play messenger-s1" in capsys.readouterr().err
