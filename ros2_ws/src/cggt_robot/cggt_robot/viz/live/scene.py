"""The cell in three dimensions: the arm, the cloud, the concepts and the outlines."""

from __future__ import annotations

import io
import itertools
from typing import Any

import numpy as np
import viser
import yourdfpy
from viser.extras import ViserUrdf

from cggt_robot.viz import outlines
from cggt_robot.viz.cloud import POINT, first_hit
from cggt_robot.viz.description import robot_description
from cggt_robot.viz.outlines import CONCEPT_COLOURS
from policy_core.geometry.pose import heading
from policy_core.io.cell import Cell

FIELD_OF_VIEW = 1.0
_WORK_AREA = np.array([0.45, 0, 0.12])
_TABLE_BELOW = 0.015  # A real cloud's table lies up to 11 mm low, and must not be hidden.


def viewpoint(cell: Cell) -> tuple[np.ndarray, np.ndarray]:
    """Where the viewer starts and looks: on the camera's side, where the cloud has fewest gaps."""
    azimuth = np.clip(heading(cell.camera.pose.position - _WORK_AREA), -1.6, 1.6) + 0.35
    return _WORK_AREA + 0.7 * np.array([np.cos(azimuth), np.sin(azimuth), 0.65]), _WORK_AREA


class CellScene:
    def __init__(self, server: viser.ViserServer) -> None:
        self._server, self._scene = server, server.scene
        self._scene.configure_default_lights(cast_shadow=False)
        self._scene.configure_environment_map(None)
        self._scene.add_light_ambient("/light", intensity=1.2)
        self._arm: ViserUrdf | None = None
        self._joints = np.zeros(0)
        self._spheres: dict[str, viser.IcosphereHandle] = {}
        self._points = np.zeros((0, 3), "f4")
        self._cloud = self._scene.add_point_cloud(
            "/cloud", self._points, (0, 0, 0), point_size=0.007, point_shading="flat"
        )
        self._grasp = self._lines("grasp", outlines.grasp({}), outlines.GRASP_COLOUR)

    def show_cell(self, cell: Cell) -> None:
        if self._arm is not None:
            self._arm.remove()
        lowered = cell.model_copy(update={"table_height": cell.table_height - _TABLE_BELOW})
        urdf = yourdfpy.URDF.load(io.BytesIO(robot_description(lowered).encode()))
        self._arm, self._joints = ViserUrdf(self._server, urdf, root_node_name="/arm"), np.zeros(0)
        workspace = outlines.box(cell.workspace.low, cell.workspace.high)
        self._lines("workspace", workspace, outlines.WORKSPACE_COLOUR)
        self._lines("camera", outlines.frustum(cell.camera), outlines.CAMERA_COLOUR)
        cameras: list[Any] = [client.camera for client in self._server.get_clients().values()]
        for camera in (self._server.initial_camera, *cameras):
            (camera.position, camera.look_at), camera.fov = viewpoint(cell), FIELD_OF_VIEW

    def show_joints(self, positions: dict[str, float]) -> None:
        if self._arm is not None:
            joints = np.array([positions.get(n, 0.0) for n in self._arm.get_actuated_joint_names()])
            if not np.array_equal(joints.round(3), self._joints):
                self._joints = joints.round(3)
                self._arm.update_cfg(joints)

    def show_cloud(self, cloud: np.ndarray | None) -> None:
        """None takes it away, so that an old one is neither believed nor clicked on."""
        cloud = np.zeros(0, POINT) if cloud is None else cloud
        self._points = np.ascontiguousarray(cloud["xyz"])
        with self._server.atomic():
            self._cloud.points = self._points
            self._cloud.colors = np.ascontiguousarray(cloud["bgra"][:, 2::-1])

    def show_concepts(self, concepts: dict[str, np.ndarray]) -> None:
        for name in self._spheres.keys() - concepts.keys():
            self._spheres.pop(name).remove()
        for number, (name, colour) in enumerate(zip(concepts, itertools.cycle(CONCEPT_COLOURS))):
            if name not in self._spheres:
                self._spheres[name] = self._scene.add_icosphere(
                    f"/concepts/{number}", 0.009 - 0.0005 * number, colour, subdivisions=1
                )
            self._spheres[name].position = concepts[name]
        self._grasp.points = outlines.grasp(concepts).astype("f4")

    def point_at(self, click: viser.SceneClickEvent) -> np.ndarray | None:
        return first_hit(self._points, np.array(click.ray_origin), np.array(click.ray_direction))

    def _lines(
        self, name: str, lines: np.ndarray, colour: tuple[int, int, int]
    ) -> viser.LineSegmentsHandle:
        return self._scene.add_line_segments(f"/{name}", lines, colour, thickness=0.003)
