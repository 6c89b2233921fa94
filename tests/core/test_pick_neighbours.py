"""What Pick supposes of the neighbours of a place."""

import numpy as np
import pytest

from policy_core.geometry.virtual_camera import VirtualCamera
from policy_core.pick.config import PickConfig
from policy_core.pick.plan.neighbours import Neighbours
from policy_core.pick.scene.view import View
from policy_core.pick.segment.objects import SceneObject
from policy_core.pick.terms import Kind

CAMERA = VirtualCamera(np.array([0.8, 0, 0.4]), np.zeros(3), 96, 0.0045)
HELD = SceneObject(None, np.array([(0, 0.5, 0.1)]), np.zeros(3), Kind.OBJECT, None)


@pytest.mark.parametrize(("is_cut", "top"), [(False, 0.06), (True, 0.33)])
def test_a_neighbour_has_a_hidden_side_and_goes_on_past_the_pictures_edge(is_cut, top):
    """It is an upright face, 6 cm high, at x = 0."""
    to_face, to_table = -0.8 / CAMERA.rays[..., 0], -0.4 / CAMERA.rays[..., 2]
    _, y, z = np.moveaxis(CAMERA.eye + CAMERA.rays * to_face[..., None], -1, 0)
    depth = np.where((np.abs(y) < 0.03) & (z > 0) & (z < 0.06), to_face, to_table)
    depth[(z >= 0.06) & is_cut] = 0
    view = View(CAMERA, np.zeros((96, 96, 3), "u1"), depth, depth < 0, 0)
    points = Neighbours(HELD, view, PickConfig()).supposed
    assert points[:, 2].max() == pytest.approx(top, abs=0.015)
    assert (points[:, 0].min(), points[:, 0].max()) == pytest.approx((-0.04, 0), abs=0.002)
