"""Everything that a checkpoint must say for its weights to be used."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, model_validator

from policy_core.geometry.camera import Camera
from policy_core.geometry.pose import Pose, Quaternion
from policy_core.records import Record, Vector
from policy_core.safety import MAX_TURN

CONTROL_HZ = 20

Axis = Literal["x", "y", "z", "roll", "pitch", "yaw"]
Width = Annotated[int, Field(ge=1, le=4096)]


class Architecture(Record):
    """What the networks see, and their sizes."""

    image_size: int = Field(84, ge=32, le=256, multiple_of=4)
    """Side of the square image, in pixels."""
    frames: int = Field(3, ge=1, le=8)
    """Frames stacked."""
    action_repeat: int = Field(2, ge=1, le=8)
    """Control steps for which each action is held."""
    action_history: int = Field(0, ge=0, le=16)
    """Own past actions that the actor sees."""
    depth_to_encoder: bool = False
    """Give the encoder the masked depth, and any mask, beside the masked RGB."""
    masker: Literal["plain", "pyramid", "shapes", "none"] = "plain"
    """Three full-size convolutions, two levels with a wide view, three that tell shapes apart,
    or none."""
    mask_from: Literal["depth", "rgb"] = "depth"
    """What the masker sees."""
    encoder: Literal["convolutions", "resnet"] = "convolutions"
    """The layers listed next, or ResNet-18's stem and first two stages."""
    convolutions: tuple[tuple[Width, Width, Width], ...] = Field(
        ((32, 3, 2), (32, 3, 1), (32, 3, 1), (32, 3, 1)), min_length=1, max_length=16
    )
    """The encoder: channels, kernel and stride of each layer."""
    spatial_transformers: bool = False
    """Learn to warp the image, and the first layer's output."""
    embedding: Width | None = None
    """Width of a linear layer that ends the encoder."""
    bottleneck: Width = 50
    """Width of the actor's bottleneck, which the concept head reads."""
    hidden: Width = 1024
    """Width of the hidden layers of the actor and the critic."""
    layer_norm: bool = False
    """LayerNorm in those hidden layers."""
    concept_head: Literal["mlp", "direct", "none"] = "mlp"
    """With `direct`, the actor's bottleneck is the concepts' coordinates and nothing else."""
    keypoints: bool = False
    """Locate the concepts with heat maps and depth, and show them to the actor."""
    headings: bool = False
    """With keypoints, also show the actor which way each pair lies, as seen from above."""
    close_ups: tuple[str, ...] = ()
    """With keypoints, correct them from a closer look at these concepts."""
    concept_filter: bool = False
    """With keypoints and a teacher, filter the concepts over time, for an actor that sees only
    those and any finger gap that a call gives."""
    heat_floor: bool = False
    """With keypoints, give the background a little weight, as checkpoints before version 3 do."""
    dropout: float = Field(0.0, ge=0, le=0.9)
    """In training, on the actor's view of its bottleneck, by which it can memorise episodes."""

    @staticmethod
    def migrated(owner: Any) -> Any:
        """A stored spec or stored settings, with what an earlier version's architecture implied."""
        sizes = owner.get("architecture") if isinstance(owner, dict) else None
        if not isinstance(sizes, dict):
            return owner
        return owner | {"architecture": {"heat_floor": bool(sizes.get("keypoints"))} | sizes}

    @property
    def has_filter(self) -> bool:
        return self.keypoints and self.concept_filter

    @property
    def maps(self) -> list[tuple[int, int]]:
        """The channels and the side of what each stage of the encoder makes."""
        if self.encoder == "resnet":
            stem = (self.image_size - 3) // 2
            return [(64, stem), (64, -(-stem // 2)), (128, -(-stem // 4))]
        shapes = [(0, self.image_size)]
        for channels, kernel, stride in self.convolutions:
            shapes.append((channels, max(0, (shapes[-1][1] - kernel) // stride + 1)))
        return shapes[1:]

    @property
    def feature_side(self) -> int:
        return self.maps[-1][1]

    @property
    def feature_size(self) -> int:
        return self.embedding or self.maps[-1][0] * self.feature_side**2

    @property
    def most_weights(self) -> int:
        """Well over what networks of these sizes hold."""
        (channels, side), widest = self.maps[-1], max(self.bottleneck, self.embedding or 0)
        encoder = sum((width * kernel) ** 2 for width, kernel, _ in self.convolutions)
        return 2 * (channels * side**2 * widest + (self.hidden + widest) ** 2 + encoder) + 2**24

    @model_validator(mode="after")
    def _parts_fit(self) -> Architecture:
        if self.feature_side < 1:
            raise ValueError(
                f"an image of {self.image_size} pixels is too small for these convolutions"
            )
        if self.spatial_transformers and (len(self.maps) < 2 or self.maps[0][1] < 8):
            raise ValueError("spatial_transformers need two layers, the first 8 pixels or wider")
        if self.masker == "shapes" and self.mask_from != "depth":
            raise ValueError("the masker 'shapes' needs depth as its input")
        is_plain = self.encoder == "convolutions" and not self.spatial_transformers
        if self.keypoints and not (is_plain and self.concept_head == "mlp"):
            raise ValueError("keypoints need plain convolutions and the mlp concept head")
        return self


class Mounting(Record):
    """How one arm stands at its table, in robosuite's world frame."""

    base_xy: tuple[float, float]
    table_z: float
    home_position: Vector
    home_quaternion_wxyz: Quaternion
    workspace: tuple[Vector, Vector]
    max_turn: float = MAX_TURN
    """Radians from home that the hand could turn in training."""
    moved: tuple[tuple[str, Vector], ...] = ()
    """Fixed bodies that a cell may have anywhere from robosuite's place to this far from it."""

    @property
    def home(self) -> Pose:
        return Pose.from_wxyz(self.home_position, self.home_quaternion_wxyz)

    def world_in_base(self, table_height: float) -> Pose:
        """Carries robosuite's world into the frame of a base whose table is at this height."""
        return Pose(-np.array([*self.base_xy, self.table_z - table_height]))


class Tolerance(Record):
    """How far training moved the cell about, and so how far a real one may differ."""

    camera_metres: float = 0.0
    camera_degrees: float = 0.0
    base_above_table: tuple[float, float] = (0.112, 0.112)

    def allows_camera(self, metres: float, degrees: float) -> bool:
        """Whether a camera may stand this far from the checkpoint's, give or take rounding."""
        return metres <= self.camera_metres + 1e-4 and degrees <= self.camera_degrees + 0.01


class PolicySpec(Record):
    """What a checkpoint was trained for, and the parts that its weights belong to."""

    task: str
    camera: Camera
    depth_range: tuple[float, float]
    concepts: tuple[str, ...]
    """Empty for a method that predicts none."""
    action_size: int
    free_actions: tuple[int, ...]
    """The entries of robosuite's action that the policy drives. The rest stay zero."""
    architecture: Architecture
    mounting: Mounting | None = None
    """None for a task that no real cell can run."""
    tolerance: Tolerance = Tolerance()
    view: str = "fixed"
    networks: str = "cggt"
    """Names from `policy_core.runtime.parts`."""

    @property
    def image_size(self) -> int:
        return self.architecture.image_size

    @property
    def has_mask(self) -> bool:
        return self.architecture.masker != "none"

    @property
    def told(self) -> dict[str, tuple[int, ...]]:
        """The shapes of what the networks are told beside the frames, by name."""
        shapes = {"past_actions": (self.architecture.action_history, len(self.free_actions))}
        if not self.architecture.has_filter:
            return {**shapes}
        return {**shapes, "earlier_concepts": (len(self.concepts), 3), "finger_gaps": (2,)}

    @property
    def lacks(self) -> list[str]:
        """What CGGT's policies show and this one, a baseline or an ablation, does not."""
        return ["mask"] * (not self.has_mask) + ["concepts"] * (not self.concepts)

    @model_validator(mode="after")
    def _actions_fit(self) -> PolicySpec:
        if not all(0 <= index < self.action_size for index in self.free_actions):
            raise ValueError(f"free_actions must lie within the {self.action_size} actions")
        return self
