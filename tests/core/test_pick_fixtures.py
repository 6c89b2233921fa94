"""A tray's walls, and the objects that stand by them, from straight above."""

import numpy as np
import pytest

from policy_core.geometry.virtual_camera import VirtualCamera
from policy_core.pick.config import SegmentConfig
from policy_core.pick.scene.view import View
from policy_core.pick.segment.fixtures import with_whole_fixtures
from policy_core.pick.segment.objects import SceneObject, object_in
from policy_core.pick.terms import Kind

CAMERA = VirtualCamera(np.array([0.01, 0, 5.0]), np.zeros(3), 160, 0.0033)
# Boxes are their low x and y, their high x and y, and their height.
WALL = (0.1, 0, 0.25, 0.012, 0.04)
HIDING = (0.01, -0.03, 0.1, 0.04, 0.1)


def kind_of(piece, grey, others):
    def mask_of(box):
        on_top = (CAMERA.eye + CAMERA.rays * (box[4] - 5) / CAMERA.rays[..., 2:])[..., :2]
        return ((on_top > box[:2]) & (on_top < box[2:4])).all(2)

    heights = np.max([mask_of(box) * box[4] for box in (WALL, piece, *others)], 0)
    rgb = np.where(mask_of(piece)[..., None], grey, (100,) * 3).astype("u1")
    view = View(CAMERA, rgb, (heights - 5) / CAMERA.rays[..., 2], heights < 0, 0)
    objects = [
        object_in(view, mask_of(box) & (heights == box[4]), np.zeros(3), kind)
        for box, kind in ((WALL, Kind.FIXTURE), (piece, Kind.OBJECT))
    ]
    return with_whole_fixtures(objects, view, SegmentConfig())[1].kind


@pytest.mark.parametrize(
    ("piece", "grey", "others", "kind"),
    [
        ((-0.05, 0, 0.01, 0.012, 0.04), 100, [HIDING], Kind.FIXTURE),
        ((-0.05, 0, 0.01, 0.012, 0.04), 100, [], Kind.OBJECT),
        ((-0.05, 0, 0.01, 0.012, 0.07), 100, [HIDING], Kind.OBJECT),
        ((-0.05, 0, 0.01, 0.05, 0.04), 100, [HIDING], Kind.OBJECT),
        ((-0.05, 0, 0.01, 0.012, 0.04), 200, [HIDING], Kind.OBJECT),
    ],
    ids=["a piece of its wall", "seen to stand apart", "taller", "thicker", "another colour"],
)
def test_a_trays_wall_behind_an_object_is_no_object(piece, grey, others, kind):
    assert kind_of(piece, grey, others) == kind


def test_a_fixture_that_shows_only_below_its_supposed_foot_has_an_outline():
    points = np.array([(0, 0, 0.02), (0.1, 0, 0.02), (0, 0.1, 0.02)])
    wall = SceneObject(None, points, np.array([0, 0, 0.05]), Kind.FIXTURE, None)
    assert wall.region.area == pytest.approx(0.005, abs=0.0005) and wall.size[2] == 0
