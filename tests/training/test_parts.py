"""`cggt parts`, read back as a slicer would read it."""

import numpy as np
import pytest
import trimesh

from benchmarks.printed_parts import successes
from sim_training.cli import main
from sim_training.parts.drawing import draw
from sim_training.parts.layout import layout_of
from sim_training.tasks import find_task


@pytest.mark.parametrize(
    ("task", "sizes"),
    [
        ("Lift", {"cube": (42, 42, 42)}),
        ("Stack", {"cubeA": (40, 40, 40), "cubeB": (50, 50, 50)}),
        ("NutAssemblyRound", {"RoundNut": (139.1, 107.7, 20), "peg2": (140, 140, 130)}),
        ("NutAssemblySquare", {"SquareNut": (123, 87.5, 20), "peg1": (132, 132, 130)}),
    ],
)
def test_each_part_is_one_watertight_solid_on_the_bed_in_millimetres(task, sizes, tmp_path):
    assert main(["parts", task, "--out", str(tmp_path)]) == 0
    assert {each.stem for each in tmp_path.glob("*.stl")} == set(sizes)
    assert (tmp_path / "layout.pdf").read_bytes().startswith(b"%PDF")
    for name, size in sizes.items():
        mesh = trimesh.load_mesh(tmp_path / f"{name}.stl")
        assert mesh.is_volume and mesh.body_count == 1
        assert (*mesh.extents, mesh.bounds[0, 2]) == pytest.approx((*size, 0), abs=0.1)
        holes = {"Nut": 1, "peg": 4}
        assert 1 - mesh.euler_number / 2 == sum(n for kind, n in holes.items() if kind in name)


def test_the_drawing_has_the_places_and_the_fit():
    layout = layout_of(find_task("NutAssemblySquare"))
    nut, peg = layout.parts
    assert peg.area == pytest.approx(np.array([[690, 100]] * 2))
    assert nut.area == pytest.approx(np.array([[445, 110], [450, 225]]))
    labels = {text.get_text() for axes in draw(layout).axes for text in axes.texts}
    assert {"690", "100", "45.5", "32"} <= labels


def test_the_shipped_policy_stacks_the_printed_cubes(tmp_path):
    main(["parts", "Stack", "--out", str(tmp_path)])
    assert successes("Stack", tmp_path, range(4)) >= 3


@pytest.mark.parametrize(
    ("task", "cause"), [("Pick", "your own objects"), ("Door", "no workspace")]
)
def test_a_task_without_parts_is_refused_and_writes_nothing(task, cause, tmp_path, capsys):
    assert main(["parts", task, "--out", str(tmp_path / "parts")]) != 0
    assert cause in capsys.readouterr().err and not list(tmp_path.iterdir())
