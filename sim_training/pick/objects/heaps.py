"""Lays objects on a table and lets them come to rest. The table's top is at z = 0."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import mujoco
import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from policy_core.geometry.pose import Pose, level_axes, yawed
from sim_training.pick.objects.rigid import RigidObject

TIME_STEP = 0.004
_FALLING_DRAG, _FALLING_STEPS = 6, 110  # For each kilogram. It keeps objects from scattering.
_WAITS, _WAIT_STEPS, _AT_REST = 16, 40, 0.0005  # Metres in one wait.
_AXES = level_axes(16)
CONTACT = {"condim": 4, "solref": (2 * TIME_STEP, 1), "solimp": (0.98, 0.995, 0.001, 0.5, 2)}
"""Stiffer than MuJoCo's default, with which fingers sink into a light object."""


class Laid(NamedTuple):
    item: RigidObject
    pose: Pose
    is_fixed: bool = False

    @property
    def corners(self) -> np.ndarray:
        return self.pose.apply(np.concatenate(self.item.solids))


def dropped(
    objects: Sequence[RigidObject], spread: float, upright: float, rng: Generator, tries: int = 1
) -> list[Laid]:
    """Each over those before it, unless one of its tries is free. This share begins upright."""
    laid: list[Laid] = []
    for item in objects:
        is_upright = rng.random() < upright
        turn = (
            yawed(rng.uniform(0, 7))
            if is_upright
            else Rotation.random(random_state=rng).as_matrix()
        )
        corners = Laid(item, Pose(rotation=turn)).corners
        middle = (corners.min(0) + corners.max(0)) / 2
        spots = np.insert(rng.uniform(-spread, spread, (tries, 2)) - middle[:2], 2, 0, axis=1)
        for spot in spots:
            under = [each.corners for each in laid if _gap(corners + spot, each.corners) < 0]
            spot[2] = (
                max((each[:, 2].max() for each in under), default=0) - corners[:, 2].min() + 0.003
            )
        laid.append(Laid(item, Pose(spots[spots[:, 2].argmin()], turn)))
    return laid


def packed(
    objects: Sequence[RigidObject], gap: float, rng: Generator, in_rows: bool = False
) -> list[Laid]:
    """Upright, each slid towards the middle until it is about this far from another."""
    laid: list[Laid] = []
    row = rng.uniform(0, 7)
    for item in objects:
        turn, bearing = (
            row + np.pi / 2 * rng.integers(4, size=2) if in_rows else rng.uniform(0, 7, 2)
        )
        corners, away = Laid(item, Pose(rotation=yawed(turn))).corners, yawed(bearing)[:, 0]
        distance, wanted = 0.6 * bool(laid), gap * rng.random() + 0.0005
        others = [each.corners for each in laid]
        while (
            others
            and (spare := min(_gap(corners + distance * away, o) for o in others) - wanted) > 0.0005
        ):
            if (distance := distance - spare) < 0:
                distance = 0
                break
        laid.append(Laid(item, Pose(distance * away, yawed(turn))))
    return laid


def stacked(objects: Sequence[RigidObject], rng: Generator) -> list[Laid]:
    """Every second one stands on or in the one before it."""
    bases = packed(objects[::2], 0.08, rng)
    tops = []
    for base, item in zip(bases, objects[1::2], strict=False):
        at = np.append(rng.normal(0, rng.choice((0.001, 0.006)), 2), base.item.height + 0.001)
        turn = yawed(rng.choice((0, 0, np.pi / 2, rng.uniform(0, 7))))
        tops.append(Laid(item, base.pose @ Pose(at, turn)))
    return bases + tops


def _gap(one: np.ndarray, other: np.ndarray) -> float:
    """Between two sets of corners, as seen from above. It is negative if they overlap."""
    a, b = one[:, :2] @ _AXES, other[:, :2] @ _AXES
    return float(np.maximum(a.min(0) - b.max(0), b.min(0) - a.max(0)).max())


def world_of(laid: Sequence[Laid], friction: float = 0.9) -> mujoco.MjSpec:
    """Object n is body n + 1."""
    spec = mujoco.MjSpec()
    option = spec.option
    option.timestep, option.impratio, option.cone = TIME_STEP, 20, mujoco.mjtCone.mjCONE_ELLIPTIC
    option.integrator, option.tolerance, option.iterations = (
        mujoco.mjtIntegrator.mjINT_IMPLICITFAST,
        1e-6,
        15,
    )
    felt = CONTACT | {"friction": (friction, 0.004, 1e-4)}
    plane = {"type": mujoco.mjtGeom.mjGEOM_PLANE, "size": (1, 1, 1)}
    spec.worldbody.add_geom(**plane, **felt | {"condim": 3})
    for index, (item, pose, is_fixed) in enumerate(laid):
        body = spec.worldbody.add_body(pos=pose.position, quat=pose.wxyz)
        if not is_fixed:
            body.add_freejoint()
        for part, solid in enumerate(item.solids):
            mesh = spec.add_mesh(
                name=f"{index}_{part}",
                uservert=solid.ravel(),
                inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_CONVEX,
            )
            body.add_geom(
                type=mujoco.mjtGeom.mjGEOM_MESH,
                meshname=mesh.name,
                density=item.density(part),
                **felt,
            )
    return spec


def settle(model: mujoco.MjModel, data: mujoco.MjData, laid: Sequence[Laid]) -> list[Laid]:
    """Where they lie at rest. Damping stands in for rolling friction, and stays in the model."""
    bodies = [body for body in range(1, len(laid) + 1) if model.body_dofnum[body]]
    for wait in range(_WAITS):
        drag, before = _FALLING_DRAG * (wait == 0), data.geom_xpos.copy()
        for body in bodies:
            rolling = (6 + drag) * model.body_inertia[body].max()
            damping = np.repeat((drag * model.body_mass[body], rolling), 3)
            model.dof_damping[model.body_dofadr[body] :][:6] = damping
        mujoco.mj_step(model, data, _WAIT_STEPS if wait else _FALLING_STEPS)
        if np.abs(data.geom_xpos - before).max() < _AT_REST:
            break
    data.qvel = 0
    mujoco.mj_forward(model, data)
    poses = (
        Pose(data.xpos[n + 1].copy(), data.xmat[n + 1].reshape(3, 3).copy())
        for n in range(len(laid))
    )
    return [each._replace(pose=pose) for each, pose in zip(laid, poses, strict=True)]


def heap(
    kind: str, objects: Sequence[RigidObject], container: RigidObject, rng: Generator
) -> list[Laid]:
    """One of the scenes in which Pick is judged, at rest. A bin's `container` comes last."""
    if kind == "packed":
        laid = packed(objects, 0.02, rng)
    elif kind == "household":
        laid = dropped(objects, 0.13, 0.7, rng, 3)
    else:
        laid = dropped(objects, 0.05, 0, rng)
    if kind == "bin":
        above = Pose(np.array([0, 0, container.height]))
        laid = [
            *(each._replace(pose=above @ each.pose) for each in laid),
            Laid(container, Pose(), True),
        ]
    model = world_of(laid).compile()
    # With training's faster integrator, a thin object that spins blows up one heap in ten.
    model.opt.integrator, model.opt.iterations = mujoco.mjtIntegrator.mjINT_IMPLICIT, 100
    return settle(model, mujoco.MjData(model), laid)
