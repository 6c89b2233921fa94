"""Pick: lift the object that the operator points at, and put it where they say."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from policy_core.geometry.camera import Camera
from policy_core.geometry.world import TABLE_Z
from sim_training.pick.objects import Goal, SceneKind, household, shapes
from sim_training.pick.objects.rigid import RigidObject
from sim_training.pick.objects.tabletop import NEIGHBOURS, Tabletop
from sim_training.pick.top_down_teacher import teacher
from sim_training.simulator.task import Task
from sim_training.tasks import common

_GENERATED = 12
_STANDING = ("box", "can", "bottle", "can", "fruit", "mug")


def among(
    targets: Sequence[RigidObject], rng: np.random.Generator, scene: SceneKind = "spaced"
) -> Task:
    """Pick, with these objects. Generated ones make up the neighbours that they lack."""
    others = [_generated(scene, rng) for _ in range(NEIGHBOURS + 1 - len(targets))]
    return replace(PICK, things=(Tabletop(targets, others, scene=scene),))


def to_judge(objects: Sequence[RigidObject], seed: int, scene: SceneKind = "spaced") -> Task:
    """Pick, with these objects or else with generated ones that training did not draw."""
    rng = np.random.default_rng([seed, *b"evaluation"])
    return among(objects or [_generated(scene, rng) for _ in range(_GENERATED)], rng, scene)


def usual_scene(has_own_objects: bool, goal: Goal) -> SceneKind:
    return "household" if goal == "lift" and not has_own_objects else "spaced"


def _generated(scene: SceneKind, rng: np.random.Generator) -> RigidObject:
    if scene == "spaced":
        return shapes.generate(rng)
    if scene == "packed":
        return household.generate(rng, rng.uniform(0.65, 0.85), str(rng.choice(_STANDING)))
    return household.generate(rng, rng.uniform(0.5, 0.8) if scene == "pile" else 1)


PICK = Task(
    name="Pick",
    environment="sim_training.pick.table:PickTable",
    method="cggt-grasp",
    earlier_method="cggt-pick",
    scenario="sim_training.pick.env:PickScenario",
    evaluator="sim_training.pick.evaluator:PickEvaluator",
    camera=Camera.looking_at((0.6, -0.45, 1.45), (-0.04, 0.0, 0.85), 43.0),
    depth_range=(0.3, 1.4),
    visual_concepts=(common.hand(),),
    spatial_concepts={"gripper": common.grip()},
    frozen=(),
    episode_steps=260,
    workspace=((-0.24, -0.28, TABLE_Z), (0.17, 0.28, 1.3)),
    max_turn=2.2,
    teacher=teacher,
)
