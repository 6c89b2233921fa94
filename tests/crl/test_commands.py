import json

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from crl_training.checkpoint import Checkpoint
from crl_training.cli import main
from crl_training.games import make_game
from crl_training.learning.trainer import Plan, train
from crl_training.recipes import resolve
from crl_training.text import Corpus, list_words

TINY = ("--steps", 300, "--episodes", 16)


@pytest.fixture
def crl(capsys):
    def run(*arguments, fails=False):
        status = main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert status == fails, printed.err
        return printed.err if fails else printed.out

    return run


def test_reward_and_text_alone_teach_unseen_games(crl, tmp_path):
    crl("train", "Messenger-S1", "--steps", 50_000, "--out", tmp_path)
    assert json.loads(crl("evaluate", tmp_path, "--split", "val", "--json"))["win_rate"] > 0.55
    events = EventAccumulator(str(tmp_path)).Reload().Scalars("win_rate")
    assert events[0].value < 0.5 < 0.8 < events[-1].value


def test_the_shipped_checkpoint_wins_and_its_concepts_are_roles(crl, tmp_path):
    report = json.loads(crl("evaluate", "RTFM", "--episodes", 500, "--json"))
    assert (report["game"], report["split"]) == ("rtfm-dyna-groups-prose", "held-out")
    assert report["win_rate"] > 0.86 and report["unfinished"] is None
    page = tmp_path / "page.html"
    probe = json.loads(crl("inspect", "rtfm", "--episodes", 100, "--out", page, "--json"))
    assert probe["role"] > 0.95 and probe["entity"] < 0.3
    assert "right weapon" in page.read_text() and "data:image/png" in page.read_text()


@pytest.mark.parametrize(
    ("game", "own"),
    [
        ("messenger-s3", {"curriculum": "messenger-s1", "curriculum_share": 0.1}),
        ("rtfm", {"model": "txt2pi", "channels": 4}),
    ],
)
def test_an_interrupted_run_ends_as_an_unbroken_one(tmp_path, game, own):
    changes = {"steps": 2500, "episodes": 8, "episode_limit": 6, "minibatches": 1}
    plan = Plan(game, resolve(game, "fast", changes | own))
    rows = []

    def interrupt(row):
        rows.append(row)
        if len(rows) == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(plan, tmp_path / "broken", interrupt, save_seconds=0)
    broken = Checkpoint.read(train(plan, tmp_path / "broken", rows.append))
    whole = Checkpoint.read(train(plan, tmp_path / "whole"))
    assert rows[3]["steps"] == rows[2]["steps"]
    torch.testing.assert_close(broken.weights, whole.weights, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("plan", "why"),
    [({"steps": 10**6}, "of 1,000,000 steps"), ({"minutes": 60}, "of 3,600.0 seconds")],
)
def test_an_interrupted_run_is_not_taken_for_a_finished_one(crl, tmp_path, capsys, plan, why):
    reports = []

    def interrupt(row):
        if reports:
            raise KeyboardInterrupt
        reports.append(row)

    settings = resolve("rtfm", "fast", {"episodes": 8, "episode_limit": 6} | plan)
    with pytest.raises(KeyboardInterrupt):
        train(Plan("rtfm", settings), tmp_path, interrupt, save_seconds=0)
    assert why in json.loads(crl("evaluate", tmp_path, "--episodes", 8, "--json"))["unfinished"]
    assert main(["evaluate", str(tmp_path), "--episodes", "8"]) == 0
    assert why in capsys.readouterr().err


def test_transfer_keeps_what_was_learned_and_adds_new_words(crl, tmp_path):
    crl("train", "rtfm", *TINY, "--concepts", 3, "--out", tmp_path / "a")
    crl(
        "train",
        "rtfm-nl",
        *TINY,
        "--rate",
        "1e-9",
        "--from",
        tmp_path / "a",
        "--out",
        tmp_path / "b",
    )
    first, second = Checkpoint.read(tmp_path / "a"), Checkpoint.read(tmp_path / "b")
    assert second.words[: len(first.words)] == first.words and "vanquish" in second.words
    assert [run.game for run in second.history] == ["rtfm", "rtfm-nl"]
    for name, weight in first.weights.items():
        torch.testing.assert_close(second.weights[name][: len(weight)], weight)


@pytest.fixture
def bert(tmp_path, monkeypatch):
    import transformers

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    tokens = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *list_words([make_game("messenger-s1")]),
    ]
    bert = tmp_path / "Bert"
    sizes = {
        "hidden_size": 8,
        "intermediate_size": 8,
        "num_attention_heads": 1,
        "num_hidden_layers": 1,
    }
    transformers.BertModel(
        transformers.BertConfig(vocab_size=len(tokens), **sizes)
    ).save_pretrained(bert)
    (bert / "vocab.txt").write_text("\n".join(tokens))
    return bert


def test_both_baselines_train_and_are_judged(crl, tmp_path, bert):
    for game, model in {"rtfm-dyna": "txt2pi", "messenger-s1": "emma"}.items():
        out = tmp_path / model
        crl("train", game, "--model", model, "--bert", bert, *TINY, "--out", out)
        assert json.loads(crl("evaluate", out, "--episodes", 30, "--json"))["episodes"] == 30
        assert "no concepts" in crl("inspect", out, fails=True)
    assert list(tmp_path.glob("cggt/bert-*"))


def test_plain_crl_can_read_a_frozen_models_tokens(crl, tmp_path, bert):
    flags = ("--recipe", "paper", "--tokens", "BERT", "--bert", bert, *TINY)
    for name, rate in {"still": "1e-9", "moved": "1e-2"}.items():
        crl("train", "messenger-s1", *flags, "--rate", rate, "--out", tmp_path / name)
    still, moved = (
        Checkpoint.read(tmp_path / name).weights["encoder.bert.project.weight"]
        for name in ("still", "moved")
    )
    assert (still - moved).abs().max() > 1e-3
    assert "role" in json.loads(
        crl("inspect", tmp_path / "moved", "--episodes", 40, "--out", tmp_path / "p.html", "--json")
    )


def test_berts_tokens_stay_centred_on_the_text_that_training_began_with(crl, tmp_path, bert):
    flags = ("--recipe", "paper", "--tokens", "bert", "--bert", bert, *TINY)
    crl("train", "messenger-s1", *flags, "--out", tmp_path / "run")
    checkpoint = Checkpoint.read(tmp_path / "run")
    agent = checkpoint.agent()
    train, test = (
        Corpus(make_game("messenger-s1", split=split), checkpoint.words)
        for split in ("train", "test")
    )
    agent.prepare(test)
    keys, values, is_token = agent.encoder.bert(train, torch.arange(len(train.written)))
    centre = torch.cat([keys, values], 2)[is_token].mean(0)
    torch.testing.assert_close(centre, agent.encoder.bert.project.bias)


def test_a_run_resumes_with_the_defaults_that_it_began_with(crl, tmp_path, bert):
    out = tmp_path / "run"
    command = ("train", "messenger-s1", "--model", "emma", "--bert", bert, *TINY, "--out", out)
    assert json.loads(crl(*command, "--dry-run"))["decay"] == 0.5
    crl(*command, "--decay", 0, "--rate", "2e-3")
    crl(*command, "--steps", 600)
    training = Checkpoint.read(out).training
    assert training.steps >= 600 and (training.settings.decay, training.settings.rate) == (0, 2e-3)
    assert "its decay is 0.0, not 0.5" in crl(*command, "--decay", 0.5, fails=True)


def test_a_plain_run_from_before_the_matching_start_resumes_in_its_own_shape(crl, tmp_path):
    command = ("train", "rtfm", "--recipe", "paper", *TINY, "--out", tmp_path / "run")
    crl(*command, "--start", "random", "--attention", "tokens", "--concept-size", 4)
    file = tmp_path / "run" / "run.json"
    record = json.loads(file.read_text())
    del record["run"]["start"]
    file.write_text(json.dumps(record))
    crl(*command, "--steps", 600)
    training = Checkpoint.read(tmp_path / "run").training
    assert training.steps >= 600
    assert (training.settings.start, training.settings.attention) == ("random", "tokens")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train rtmf", "Did you mean 'rtfm'"),
        ("train rtfm --stpes 3", "Did you mean '--steps'"),
        ("train rtfm --concepts 0", "--concepts: Input should be greater"),
        ("train rtfm --heads 5", "--heads 5 does not divide --width 32"),
        ("train messenger-s1 --heads 2", "--heads needs --recipe paper"),
        ("train rtfm --model emma", "emma plays only messenger"),
        ("train messenger-s1 --tokens bert", "--tokens bert needs --recipe paper"),
        ("train rtfm --recipe paper --tokens bert", "--attention sentences"),
        ("train rtfm --curriculum messenger-s1", "only rtfm games"),
        ("train rtfm --from rtfm --width 8", "--width must stay 32"),
        ("train messenger-s1 --from rtfm", "cannot play messenger-s1"),
        ("train messenger-s1 --data nowhere", "nowhere does not exist"),
        ("train rtfm --out .", "not empty and not a run"),
        ("evaluate nothing", "shipped checkpoint (rtfm)"),
        ("evaluate notes.txt", "is not a crl-agent file"),
        ("evaluate rtfm --split dev", "unknown split"),
        ("evaluate rtfm --episodes 0", "--episodes must be"),
        ("inspect rtfm --episodes 3", "20 to 2,000"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(crl, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    assert cause in crl(*arguments.split(), fails=True)
    assert [entry.name for entry in tmp_path.iterdir()] == ["notes.txt"]


def test_a_run_folder_refuses_other_settings_and_takes_more_steps(crl, tmp_path):
    crl("train", "rtfm", *TINY, "--out", tmp_path)
    assert "its seed is 0, not 1" in crl(
        "train", "rtfm", *TINY, "--seed", 1, "--out", tmp_path, fails=True
    )
    crl("train", "rtfm", *TINY, "--steps", 900, "--out", tmp_path)
    assert Checkpoint.read(tmp_path).training.steps >= 900


def test_a_file_that_a_kill_left_half_written_is_cleared(crl, tmp_path):
    (tmp_path / ".resume.safetensors.1234.partial").write_bytes(b"half")
    crl("train", "rtfm", *TINY, "--out", tmp_path)
    assert not list(tmp_path.glob(".*"))
