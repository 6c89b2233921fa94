"""Seeded property tests of the files that people write."""

import codecs
import contextlib
import json
import re
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cggt_robot.calibration.imports import read_camera_info
from cggt_robot.calibration.readings import readings_of
from cggt_robot.calibration.saved import read_transforms
from crl_training.errors import CrlError
from crl_training.games.messenger_data import read_data
from policy_core import CggtError
from policy_core.io.cell import Cell
from policy_core.io.yaml_files import read_yaml
from sim_training.runs.resolution import resolve
from sim_training.studies.sweeps.sweep_file import read_sweep
from sim_training.tasks import TASKS

FIXTURES = Path(__file__).parents[1] / "fixtures"
SETTINGS = """method: svea
look: train
frozen: [roll, pitch]
learning:
  rate: 0.0003
  joint_step: false
"""
HAND_EYE = """parameters:
  calibration_type: eye_on_base
  tracking_base_frame: camera_link
transform:
  translation:
    x: 1.03
    y: 0.0
    z: 0.48
  rotation: {x: 0.0, y: 0.6, z: 0.0, w: 0.8}
"""
CAMERA_INFO = """image_width: 424
image_height: 240
camera_matrix:
  rows: 3
  data: [306.0, 0.0, 213.1, 0.0, 306.0, 121.4, 0.0, 0.0, 1.0]
"""
ECHO = (FIXTURES / "calibration/camera_info_echo.yaml").read_text()
READERS = {
    "settings": (SETTINGS, lambda path: resolve(TASKS["Lift"], "fast", read_yaml(path), path)),
    "sweep": ((FIXTURES / "sweep-1.yaml").read_text(), lambda path: read_sweep(path)[1]),
    "cell": ((FIXTURES / "cell-1.yaml").read_text(), Cell.read),
    "hand-eye": (HAND_EYE, lambda path: repr(readings_of(read_transforms(path))[0].camera)),
    "camera_info": (CAMERA_INFO, read_camera_info),
    "echo": (ECHO, read_camera_info),
}
DECIMAL = r"-?\d+\.\d+"
HABITS = [
    lambda text: re.sub(DECIMAL, lambda number: f"{float(number[0]):.12e}", text),
    lambda text: re.sub(rf"({DECIMAL}(e.\d+)?)", r'"\1"', text),
    lambda text: text.replace("  ", "\t").replace(": ", ":\t"),
    str.upper,
    lambda text: f"---\n{text}\n---\n",
    lambda text: text.replace("\n", "  # é\n\n"),
    lambda text: text.replace("\n", "\r\n"),
    lambda text: "\ufeff" + text,
]
one_file = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
each_reader = pytest.mark.parametrize(("text", "read"), READERS.values(), ids=READERS)


@pytest.fixture
def file(tmp_path):
    (folder := tmp_path / "mes données").mkdir()
    return folder / "réglages 1.yaml"


@each_reader
@one_file
@given(habits=st.sets(st.sampled_from(range(len(HABITS)))))
def test_any_mix_of_habits_reads_like_the_clean_file(file, text, read, habits):
    file.write_text(text)
    clean = read(file)
    for index in sorted(habits):
        text = HABITS[index](text)
    file.write_bytes(text.encode())
    assert read(file) == clean


K_IN_LINES = "".join(f"\n- {number}" for number in (610.0, 0, 424.0, 0, 610.0, 240.0, 0, 0, 1))


@pytest.mark.parametrize(
    "text",
    [
        ECHO,
        ECHO * 3 + ECHO[:25],
        ECHO.replace("\nk:", "\nK:"),
        re.sub("\nk:.*", f"\nk:{K_IN_LINES}", ECHO),
    ],
    ids=["once", "until_ctrl_c", "ros_1", "one_number_a_line"],
)
def test_an_echoed_camera_info_is_read(file, text):
    file.write_text(text)
    lens = read_camera_info(file)
    assert (lens.width, lens.height) == (848, 480)
    assert lens.matrix.tolist() == [[610, 0, 424], [0, 610, 240], [0, 0, 1]]


def test_text_in_another_encoding_is_refused_with_its_line(file):
    file.write_bytes("method: svea\nlook: train  # é\n".encode("latin-1"))
    with pytest.raises(CggtError, match="line 2: not UTF-8"):
        read_yaml(file)


def damaged(data, text):
    start = data.draw(st.integers(0, len(text)))
    end = data.draw(st.integers(start, start + 12))
    pieces = [*"[]{}:,-'\"!&*?\n 09e.", "null", ".nan", "1e999", "true", "\0"]
    return (
        text[:start]
        + "".join(data.draw(st.lists(st.sampled_from(pieces), max_size=4)))
        + text[end:]
    )


@each_reader
@settings(one_file, max_examples=150)
@given(data=st.data())
def test_a_damaged_file_reads_or_gives_one_of_our_errors(file, text, read, data):
    file.write_text(damaged(data, text))
    with contextlib.suppress(CggtError):
        assert read(file) is not None


@pytest.mark.parametrize(
    ("kind", "old", "new", "cause"),
    [
        ("settings", "rate: 0.0003", "rate: 0,0003", "line 5: learning.rate"),
        ("sweep", "batch: 4", "bacth: 4", "line 9: learning: unknown key 'bacth'"),
        ("hand-eye", "z: 0.48", "z: 480", "line 5: .*millimetres"),
        ("sweep", "Lift", "Lfit", r"line \d+: unknown task 'Lfit'. Did you mean 'Lift'"),
        ("hand-eye", "w: 0.8", "w: 1", "line 9: .*length 1"),
        ("hand-eye", "eye_on_base", "eye_in_hand", "line 2: .*fixed camera"),
        ("hand-eye", "camera_link", "marker", "'marker' is not a camera's"),
        ("camera_info", "[306.0", "[0", "line 5: .*focal length"),
        ("camera_info", "424", "wide", "line 1: image_width"),
        ("echo", "[610.0", "[0", "line 8: k.*focal length"),
        ("echo", "color_optical", "depth_optical", "line 3: .*is the depth sensor's"),
        ("settings", "learning:", "---\nlearning:", "line 5: a second document"),
    ],
)
def test_an_error_names_the_line_and_the_cause(file, kind, old, new, cause):
    text, read = READERS[kind]
    file.write_text(text.replace(old, new))
    with pytest.raises(CggtError, match=cause):
        read(file)


GAMES = {name: [["dog", "bird", "fish"]] for name in ("train_multi_comb", "train_single_comb")}
GAMES |= {"val": [["mage", "ship", "ball"]], "test": [["ship", "ball", "mage"]]}
MANUAL = {"dog": {"goal": {"chaser": ["the hound is your goal"]}}}


@pytest.fixture
def messenger(file):
    (file.parent / "texts").mkdir()
    for split in ("train", "val", "test"):
        (file.parent / f"texts/text_{split}.json").write_text(json.dumps(MANUAL))
    return file.with_name("games.json")


@one_file
@given(
    indent=st.sampled_from([None, 2, "\t"]),
    case=st.sampled_from([str.upper, str.title, str]),
    ending=st.sampled_from(["\n", "\r\n"]),
    bom=st.sampled_from([b"", codecs.BOM_UTF8]),
)
def test_messengers_json_reads_alike_however_it_is_saved(messenger, indent, case, ending, bom):
    messenger.write_bytes(
        bom + case(json.dumps(GAMES, indent=indent)).replace("\n", ending).encode()
    )
    assert json.loads(json.dumps(read_data(messenger.parent).games)) == GAMES


@settings(one_file, max_examples=150)
@given(data=st.data())
def test_damaged_json_reads_or_gives_one_of_our_errors(messenger, data):
    messenger.write_text(damaged(data, json.dumps(GAMES)))
    with contextlib.suppress(CrlError):
        assert read_data(messenger.parent).games.keys() == GAMES.keys()


def test_an_unknown_name_in_json_is_given_its_line(messenger):
    messenger.write_text(json.dumps(GAMES).replace('"val"', '\n"val"').replace("mage", "mgae"))
    with pytest.raises(CrlError, match="line 2: unknown entity 'mgae'"):
        read_data(messenger.parent)


@pytest.mark.parametrize(
    ("content", "cause"),
    [('{"val": [], "Val": []}', "'val' is set twice"), ("[" * 10**6, "not valid JSON")],
    ids=["repeat", "deep"],
)
def test_json_that_would_lose_data_or_never_end_is_refused(messenger, content, cause):
    messenger.write_text(content)
    with pytest.raises(CrlError, match=cause):
        read_data(messenger.parent)
