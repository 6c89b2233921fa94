"""A user's own parts, as files and as sizes."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import trimesh
from scipy.spatial import Delaunay

from policy_core import CggtError
from sim_training.pick.objects import mesh_files, shapes
from sim_training.pick.objects.files import read_object, read_objects

FIXTURES = Path(__file__).parents[1] / "fixtures"
SIZES = (0.04, 0.06, 0.03)


def sizes_of(item):
    return item.grips.widths.min(), item.height


@pytest.mark.parametrize("kind", ["stl", "OBJ", "ply", "glb"])
@pytest.mark.parametrize(("scale", "unit"), [(1, ""), (1000, ""), (100, ":cm"), (39.37, ":IN")])
def test_any_kind_and_unit_gives_the_same_part_at_the_origin(tmp_path, kind, scale, unit):
    mesh = trimesh.creation.box(SIZES).apply_translation((3, -2, 1)).apply_scale(scale)
    mesh.export(tmp_path / f"a part.{kind}", kind.lower())
    item = read_object(f"{tmp_path}/a part.{kind}{unit}")
    assert sizes_of(item) == pytest.approx((0.04, 0.03), abs=0.002)
    assert item.vertices.min(0) == pytest.approx((-0.02, -0.03, 0), abs=0.002)


def test_a_part_that_cannot_stand_on_z_stands_on_y_and_may_leak(tmp_path):
    cone = trimesh.creation.cone(0.03, 0.05)
    cone.apply_transform(trimesh.geometry.align_vectors((0, 0, 1), (0, 1, 0)))
    trimesh.Trimesh(cone.vertices, cone.faces[3:]).export(tmp_path / "cone.obj")
    assert read_object(str(tmp_path / "cone.obj")).height == pytest.approx(0.05)


@pytest.mark.parametrize("name", ["box:40x60x30", "Box:0.04X0.06X3e-2", "cylinder:4x3:cm"])
def test_a_shape_by_its_sizes(name):
    assert sizes_of(read_object(name)) == pytest.approx((0.04, 0.03), abs=0.002)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("box:90x100x95", "too wide for the hand"),
        ("box:40x60", "should be box:WIDTHxLENGTHxHEIGHT"),
        ("cylinder:4x3", "Give its unit"),
        ("box:40x40x900", "The limit is 0.3 m"),
        ("part.step", "kind of object"),
        ("missing.stl", "does not exist"),
    ],
)
def test_an_object_that_will_not_do_is_named(name, cause):
    with pytest.raises(CggtError, match=cause):
        read_objects([name])


@pytest.mark.parametrize("kind", mesh_files.KINDS)
@pytest.mark.parametrize("content", [b"", b"solid\xff\x00" * 50])
def test_a_damaged_file_is_one_of_our_errors(tmp_path, kind, content):
    (tmp_path / f"part{kind}").write_bytes(content)
    with pytest.raises(CggtError, match=r"cannot be read|no triangles"):
        read_object(str(tmp_path / f"part{kind}"))


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.stl").open("wb") as file:
        file.truncate(mesh_files.MAX_BYTES + 1)
    with pytest.raises(CggtError, match="limit of 50 MB"):
        read_object(str(tmp_path / "huge.stl"))


def test_generated_shapes_span_the_hands_widths_and_heights():
    rng = np.random.default_rng(0)
    widths, heights = np.transpose([sizes_of(shapes.generate(rng)) for _ in range(80)])
    assert widths.min() < 0.02 < 0.065 < widths.max() < 0.076
    assert heights.min() < 0.025 < 0.13 < heights.max() <= 0.18


def saved(mesh, path):
    mesh.export(path)
    return str(path)


def box(sizes, middle=(0, 0, 0)):
    return trimesh.creation.box(sizes).apply_translation(middle)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("box:120x120x7", "120 mm across its top, too wide.* 7 mm high"),
        ("box:120x7x120", "120 mm across its top, too wide.* 7 mm high"),
        ("box:60x60x6", "as it lies is 6 mm high"),
        ("cylinder:100x15", "100 mm across its top"),
        ("box:90x100x40", "90 mm across its top"),
    ],
)
def test_a_plate_is_not_stood_on_its_edge_to_fit_the_hand(name, cause):
    with pytest.raises(CggtError, match=cause):
        read_object(name)


@pytest.mark.parametrize("sizes", [(60, 100, 14), (60, 14, 100), (14, 100, 60)])
def test_a_plate_lies_flat_whichever_way_its_file_has_it(tmp_path, sizes):
    plate = read_object(saved(box(sizes), tmp_path / "plate.stl"))
    assert sizes_of(plate) == pytest.approx((0.06, 0.014), abs=0.002)


def test_a_carton_stands_as_its_file_has_it_or_on_y_if_told(tmp_path):
    z_up = saved(box((100, 30, 150)), tmp_path / "z.stl")
    y_up = saved(box((10, 15, 3)), tmp_path / "y.glb")
    with pytest.raises(CggtError, match=r"100 mm across.*end its name with :y"):
        read_object(f"{y_up}:cm")
    for name in (z_up, f"{y_up}:cm:y", f"{y_up}:Y:cm"):
        assert sizes_of(read_object(name)) == pytest.approx((0.03, 0.15), abs=0.002)


def test_a_tall_bottle_stands():
    assert read_object("box:60x60x280").height == pytest.approx(0.28)


def test_a_bowl_is_felt_as_hollow_and_has_a_rim_to_take(tmp_path):
    profile = [(0, 0), (0.05, 0), (0.075, 0.06), (0.069, 0.06), (0.046, 0.005), (0, 0.005)]
    bowl = read_object(saved(trimesh.creation.revolve(profile), tmp_path / "bowl.stl"))
    assert bowl.height == pytest.approx(0.06) and len(bowl.solids) > 8
    assert not any(Delaunay(each).find_simplex((0, 0, 0.04)) >= 0 for each in bowl.solids)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("draco_block.glb", "Draco compression"), ("two_cubes.obj", "separate pieces, 90 mm apart")],
)
def test_a_file_that_is_not_one_plain_mesh_is_named(name, cause):
    with pytest.raises(CggtError, match=cause):
        read_object(str(FIXTURES / name))


def test_touching_parts_are_one_object_and_the_air_between_prongs_is_no_grasp(tmp_path):
    prongs = [box((10, 20, 60), (x, 0, 35)) for x in (-25, 25)]
    fork = trimesh.util.concatenate([box((60, 20, 10)), *prongs])
    assert sizes_of(read_object(saved(fork, tmp_path / "fork.obj")))[0] > 0.03


@pytest.fixture
def peak_megabytes():
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[1] >> 20
    tracemalloc.stop()


def test_a_mesh_near_the_limit_is_read_in_little_memory(tmp_path, peak_megabytes):
    ball = trimesh.creation.icosphere(7, 0.03).subdivide(np.arange(54_000))
    assert 480_000 < len(ball.faces) < mesh_files.MAX_FACES
    part = read_object(saved(ball, tmp_path / "ball.ply"))
    assert sizes_of(part) == pytest.approx((0.06, 0.06), abs=0.003)
    assert len(part.faces) <= 8000 and len(part.solids[0]) <= 642
    assert peak_megabytes() < 600


def test_instances_are_counted_before_they_are_expanded(tmp_path, peak_megabytes):
    scene = trimesh.Scene({"ball": trimesh.creation.icosphere(5, 0.01)})
    for index in range(1, 400):
        scene.graph.update(f"copy{index}", geometry="ball", translation=(index / 1e4, 0, 0))
    with pytest.raises(CggtError, match="8,192,000 triangles"):
        read_object(saved(scene, tmp_path / "many.glb"))
    assert peak_megabytes() < 50
