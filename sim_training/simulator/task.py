"""What a task declares."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from policy_core.errors import InputError
from policy_core.geometry.camera import Camera
from policy_core.goal import Goal
from policy_core.records import Vector
from policy_core.safety import MAX_TURN, Limits
from policy_core.spec import Axis, PolicySpec
from sim_training.simulator.things import Things

AXES: tuple[Axis, ...] = get_args(Axis)
ARM_GAINS = (0.75, 1.25)
"""The range of a real arm's speed that training draws, as a multiple of `Task.arm_speed`."""

Teacher = Callable[[Any], np.ndarray]
"""From a `Scene` to robosuite's whole action. It labels training data, and is never evaluated in a
policy's place. It keeps no memory, so it can label any state that a student reaches."""


@dataclass(frozen=True)
class Point:
    """A spatial concept: the point fixed in a MuJoCo body or site."""

    kind: Literal["body", "site"]
    name: str
    offset: Vector = (0, 0, 0)


@dataclass(frozen=True)
class Task:
    """A robosuite environment, the camera that watches it, and the concepts that matter in it."""

    name: str
    """Also the robosuite environment's, unless `environment` is given."""
    camera: Camera
    depth_range: tuple[float, float]
    visual_concepts: tuple[str, ...]
    """Bodies that the mask keeps, with everything attached below them."""
    spatial_concepts: dict[str, Point]
    """The first is the reference from which the others' offsets are learned."""
    arms: int = 1
    frozen: tuple[Axis, ...] = ("roll", "pitch", "yaw")
    paper_steps: int = 3_000_000
    episode_steps: int = 200
    """Control steps in a training episode of the fast recipe."""
    workspace: tuple[Vector, Vector] | None = None
    """Corners of the box that a real arm's grip point stays in, in robosuite's world frame.
    With one, the fast recipe's default look is `deploy`."""
    box_sizes: dict[str, tuple[float, float]] = field(default_factory=dict)
    """Boxes whose half-sizes robosuite draws anew whenever it rebuilds the scene."""
    has_table: bool = True
    freed: tuple[Axis, ...] = ()
    """Those of the paper's frozen axes that the fast recipe drives all the same."""
    teacher: Teacher | None = None
    taught: dict[str, Any] = field(default_factory=dict)
    """Changes to the fast recipe's settings when the teacher is used."""
    environment: str | type | None = None
    """robosuite's name for it, the class, or the class's name as `module:Class`."""
    max_turn: float = MAX_TURN
    """Radians from home that a real arm's hand may turn."""
    loose: str | None = None
    """A free body that may lie at any heading. Spun in training, it shows many in one episode,
    and none that the policy could guess from where the teacher has put the hand."""
    training_reward: Callable[[Any], float] | None = None
    """From a `Scene`, where robosuite's would mislead a learner. Returns are always robosuite's."""

    unlearned: tuple[Point, ...] = ()
    """Set by `as_trained`: the task's own spatial concepts that a checkpoint does not predict."""
    method: str = "cggt"
    """The one that trains it, unless another is named."""
    earlier_method: str | None = None
    """The one that did in an earlier release. Its runs and checkpoints go on with it."""
    things: tuple[Things, ...] = ()
    """What it adds to the environment's own objects."""
    limits: Limits = field(default_factory=Limits)
    """The safety filter's, in a look with a real arm. `max_turn` and the reflex override two."""
    kept_clear: tuple[Point, ...] = ()
    """Where no clutter may stand, beside the concepts."""
    table_z: float | None = None
    """Of the surface that the objects lie on, where the scene has no `table_top`."""
    base_shift: tuple[float, float] = (0.0, 0.0)
    """How far a real arm stands from robosuite's, so as to reach everything well."""
    moved: tuple[tuple[str, Vector], ...] = ()
    """Fixed bodies, and how far a cell moves each for the same reason."""
    scenario: str | None = None
    """A `Scenario` as `module:Class`, if each episode gives the policy a goal of its own."""
    evaluator: str | None = None
    """An `Evaluator` as `module:Class`, if it is judged with flags or figures of its own."""
    goal: Goal | None = None
    """With one, its policies say when they are done, and doubt when they get no nearer to it."""
    scripted: dict[str, Any] = field(default_factory=dict)
    """Further changes, over `taught`, when the script itself teaches the usual networks."""
    arm_speed: Vector = (1, 1, 1)
    """A real arm's over robosuite's for the same action, along each axis."""

    @property
    def landmarks(self) -> list[Point]:
        """The task's own spatial concepts, which are the same whatever a policy predicts."""
        arm = (self.arm_points | self.finger_points).items()
        own = [point for name, point in self.spatial_concepts.items() if (name, point) not in arm]
        return [*own, *self.unlearned]

    @property
    def arm_points(self) -> dict[str, Point]:
        """Spatial concepts that no task needs, for the study of having too many."""
        parts = {"base": "base", "elbow": "link4", "wrist": "link6"}
        return {
            f"{'second_' * arm}{name}": Point("body", f"robot{arm}_{body}")
            for arm in range(self.arms)
            for name, body in parts.items()
        }

    @property
    def finger_points(self) -> dict[str, Point]:
        """The fingertips of each hand that the mask keeps."""
        return {
            f"{'second_' * arm}tip_{side}": Point("body", f"{hand}_finger_joint{side}_tip")
            for arm, hand in enumerate(("gripper0_right", "gripper1_right"))
            if f"{hand}_right_gripper" in self.visual_concepts
            for side in (1, 2)
        }

    def depth_range_from(self, eye: ArrayLike) -> tuple[float, float]:
        """The range, moved by as much as `eye` is further from the workspace than the camera."""
        if self.workspace is None:
            return self.depth_range
        centre, (near, far) = np.mean(self.workspace, axis=0), self.depth_range
        further = math.dist(np.asarray(eye), centre) - math.dist(self.camera.position, centre)
        return (max(0.1, near + further), far + further) if further else self.depth_range

    def as_trained(self, spec: PolicySpec) -> Task:
        """With a checkpoint's view, concepts and workspace, which may be older or a cell's."""
        if self.scenario:  # That gives the concepts, and the task runs in every cell.
            return self
        known = self.arm_points | self.finger_points | self.spatial_concepts
        missing = [name for name in spec.concepts if name not in known]
        if missing:
            raise InputError(f"the checkpoint has a concept '{missing[0]}' that {self.name} lacks")
        concepts = {name: known[name] for name in spec.concepts}
        return replace(
            self,
            camera=spec.camera,
            depth_range=spec.depth_range,
            spatial_concepts=concepts,
            unlearned=tuple(point for point in self.landmarks if point not in concepts.values()),
            workspace=spec.mounting.workspace if spec.mounting else None,
            moved=spec.mounting.moved if spec.mounting else (),
            max_turn=spec.mounting.max_turn if spec.mounting else self.max_turn,
        )
