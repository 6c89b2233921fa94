"""A user's own parts, as files and as sizes."""

import numpy as np
import pytest
import trimesh

from policy_core import CggtError
from sim_training.things import files, shapes
from sim_training.things.files import read_thing, read_things

SIZES = (0.04, 0.06, 0.03)


def sizes_of(thing):
    return thing.grips.widths.min(), thing.height


@pytest.mark.parametrize("kind", ["stl", "OBJ", "ply", "glb"])
@pytest.mark.parametrize(("scale", "unit"), [(1, ""), (1000, ""), (100, ":cm"), (39.37, ":IN")])
def test_any_kind_and_unit_gives_the_same_part_at_the_origin(tmp_path, kind, scale, unit):
    mesh = trimesh.creation.box(SIZES).apply_translation((3, -2, 1)).apply_scale(scale)
    mesh.export(tmp_path / f"a part.{kind}", kind.lower())
    thing = read_thing(f"{tmp_path}/a part.{kind}{unit}")
    assert sizes_of(thing) == pytest.approx((0.04, 0.03), abs=0.002)
    assert thing.vertices.min(0) == pytest.approx((-0.02, -0.03, 0), abs=0.002)


def test_a_part_that_cannot_stand_on_z_stands_on_y_and_may_leak(tmp_path):
    cone = trimesh.creation.cone(0.03, 0.05)
    cone.apply_transform(trimesh.geometry.align_vectors((0, 0, 1), (0, 1, 0)))
    trimesh.Trimesh(cone.vertices, cone.faces[3:]).export(tmp_path / "cone.obj")
    assert read_thing(str(tmp_path / "cone.obj")).height == pytest.approx(0.05)


@pytest.mark.parametrize("name", ["box:40x60x30", "Box:0.04X0.06X3e-2", "cylinder:4x3:cm"])
def test_a_shape_by_its_sizes(name):
    assert sizes_of(read_thing(name)) == pytest.approx((0.04, 0.03), abs=0.002)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("box:90x100x95", "too wide for the hand"),
        ("box:40x60", "should be box:WIDTHxLENGTHxHEIGHT"),
        ("cylinder:4x3", "Give its unit"),
        ("box:40x40x900", "The limit is 0.3 m"),
        ("part.step", "kind of thing"),
        ("missing.stl", "does not exist"),
    ],
)
def test_a_thing_that_will_not_do_is_named(name, cause):
    with pytest.raises(CggtError, match=cause):
        read_things([name])


@pytest.mark.parametrize("kind", files.KINDS)
@pytest.mark.parametrize("content", [b"", b"solid\xff\x00" * 50])
def test_a_damaged_file_is_one_of_our_errors(tmp_path, kind, content):
    (tmp_path / f"part{kind}").write_bytes(content)
    with pytest.raises(CggtError, match=r"cannot be read|no triangles"):
        read_thing(str(tmp_path / f"part{kind}"))


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.stl").open("wb") as file:
        file.truncate(files.MAX_BYTES + 1)
    with pytest.raises(CggtError, match="limit of 50 MB"):
        read_thing(str(tmp_path / "huge.stl"))


def test_generated_shapes_span_the_hands_widths_and_heights():
    rng = np.random.default_rng(0)
    widths, heights = np.transpose([sizes_of(shapes.generate(rng)) for _ in range(80)])
    assert widths.min() < 0.02 < 0.065 < widths.max() < 0.076
    assert heights.min() < 0.025 < 0.13 < heights.max() <= 0.18
