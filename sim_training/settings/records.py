"""A training run's settings. The defaults are the `paper` recipe."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, model_validator

from policy_core.records import Record
from policy_core.spec import Architecture, Axis

Amount = Literal["task", "few", "many"]
_ONCE_COMMON = {"saliency_quantile", "consistency_weight", "decoder_widths", "multi_view_after"}


@dataclass(frozen=True)
class Idle:
    """Annotates a setting, or a section, that has no effect under some of the other settings."""

    why: str
    """Completes "it has no effect ..."."""
    when: Callable[[Settings], bool]
    only: tuple[str, ...] = ()
    """On a section, the settings that are meant, if not all are."""


_NO_MASKER = Idle("without a masker", lambda s: s.architecture.masker == "none")
_NO_MASK_LABELS = Idle(
    "unless a masker learns from labels",
    lambda s: _NO_MASKER.when(s) or s.learning.masker_learns_from == "critic",
)
_NO_STORED_MASKS = Idle("without learning.masker_batch", lambda s: not s.learning.masker_batch)
_NO_CONCEPTS = Idle("without concepts", lambda s: s.architecture.concept_head == "none")
_NO_INFONCE = Idle(
    "without InfoNCE", lambda s: not (s.learning.contrastive_rate or s.collection.second_view)
)
_STATE_CRITIC = Idle("with a critic on state", lambda s: s.learning.critic_input == "state")
_IMAGE_CRITIC = Idle("with a critic on images", lambda s: s.learning.critic_input == "image")
_NO_TEACHER = Idle("without a teacher", lambda s: s.teacher == "none")
_NO_LEARNED_TEACHER = Idle("without --teacher learned", lambda s: s.teacher != "learned")
_NO_FILTER = Idle("without architecture.concept_filter", lambda s: not s.architecture.has_filter)
_NO_DEMOS = Idle("without --demos", lambda s: not s.demos)
_NO_COPIES = Idle("without augmented copies", lambda s: not s.learning.augmented)
_NO_OVERLAYS = Idle("without overlays", lambda s: _NO_COPIES.when(s) or not s.augmentation.overlay)
_PLAIN_LOOK = Idle("in the train preset", lambda s: s.look == "train")


class Update(Record):
    """The update."""

    batch: int = Field(256, ge=2, le=4096)
    """Transitions in each update."""
    augmented: int = Field(256, ge=0, le=4096)
    """How many of a batch also get a jittered, overlaid copy."""
    rate: float = Field(1e-4, gt=0, le=1)
    """The learning rate of the encoder, the actor and the critic."""
    actor_rate: float | None = Field(None, gt=0, le=1)
    """Of the actor, and of a bottleneck without concepts, in place of `rate`. An actor as quick
    as its critic saturates with its fingers open or shut, before the critic has seen a grasp."""
    masker_rate: Annotated[float, _NO_MASKER] = Field(1e-4, gt=0, le=1)
    """The masker's learning rate."""
    optimiser: Literal["adam", "muon"] = "adam"
    """Of the matrices in the encoder and the actor. Muon's steps are orthogonal."""
    masker_optimiser: Annotated[Literal["adam", "muon"], _NO_MASKER] = "adam"
    """Of those in the masker."""
    cooling: float = Field(0.0, ge=0, le=1)
    """Learning-rate decay: over this last share of the run, every rate falls to a twentieth."""
    contrastive_rate: float = Field(1e-5, ge=0, le=1)
    """InfoNCE's own Adam rate. In a joint step its weight is this over `rate`."""
    auxiliary_rate: float = Field(1e-4, gt=0, le=1)
    """The same, for the losses that a baseline adds."""
    discount: float = Field(0.99, gt=0, lt=1)
    """Of the reward, for each action."""
    return_steps: int = Field(3, ge=1, le=20)
    """Rewards that are summed in the critic's target."""
    target_rate: float = Field(0.01, gt=0, le=1)
    """Of the target critic's Polyak update."""
    clean_weight: Annotated[float, _STATE_CRITIC] = Field(0.5, ge=0)
    """Alpha of equation 10."""
    augmented_weight: Annotated[float, _STATE_CRITIC] = Field(0.5, ge=0)
    """Beta of equation 10."""
    temperature: Annotated[float, _NO_INFONCE] = Field(0.1, gt=0)
    """Of the contrastive loss, InfoNCE."""
    critic_input: Literal["image", "state"] = "image"
    """A critic on the simulator's state lets the actor's loss train the encoder."""
    state_batch: Annotated[int, _IMAGE_CRITIC] = Field(256, ge=2, le=4096)
    """Batch of a critic on state, which reads the actor's next actions from replay."""
    joint_step: bool = False
    """One step on the sum of the losses, where Algorithm 1 takes four."""
    masker_learns_from: Annotated[Literal["labels", "critic"], _NO_MASKER] = "labels"
    """The simulator's masks, or the critic's loss alone."""
    masker_batch: int | None = Field(None, ge=1, le=4096)
    """Train the masker on this many images, and read the batch's masks from replay."""
    masker_warmup_steps: Annotated[int, _NO_STORED_MASKS] = Field(0, ge=0)
    """Until then, replay stores the simulator's masks in place of the untrained masker's."""
    spatial_weight: Annotated[float, _NO_CONCEPTS] = Field(1.0, ge=0)
    """Weight of the loss on the concepts' positions."""
    offset_weight: Annotated[float, _NO_CONCEPTS] = Field(0.0, ge=0)
    """Weight of each concept's error relative to the first, which image shifts do not blur."""
    offset_metres: Annotated[float, _NO_CONCEPTS] = Field(0.03, gt=0, le=1)
    """The unit of that error. Its loss is quadratic within this, and linear beyond."""
    filter_batch: Annotated[int, _NO_FILTER] = Field(512, ge=2, le=4096)
    """Batch of a concept filter and its actor, which read stored concepts in place of images."""
    filter_rate: Annotated[float, _NO_FILTER] = Field(3e-3, gt=0, le=1)
    """Their learning rate."""
    filter_hand_weight: Annotated[float, _NO_FILTER] = Field(0.0, ge=0)
    """Of the filter's error in the hand's own position, for a task whose goal is no concept."""
    saturation_weight: float = Field(0.0, ge=0)
    """Keeps the actor's tanh from saturating."""
    value_weight: Annotated[float, _NO_TEACHER] = Field(0.02, ge=0)
    """Weight of the critic's opinion beside a teacher's. Without a teacher it is 1."""
    averaging: float = Field(0.0, ge=0, lt=1)
    """The saved policy is a running mean of weights, which keeps this share each round."""

    @model_validator(mode="before")
    @classmethod
    def _without_other_methods(cls, values: Any) -> Any:
        """Files of the first release hold SGQN's and Maniwhere's settings, whatever the method."""
        if not isinstance(values, dict):
            return values
        return {k: v for k, v in values.items() if k in cls.model_fields or k not in _ONCE_COMMON}

    @model_validator(mode="after")
    def _parts_fit(self) -> Update:
        if max(self.augmented, self.masker_batch or 0) > self.batch:
            raise ValueError(f"augmented and masker_batch cannot exceed batch, {self.batch}")
        if self.masker_learns_from == "critic" and self.masker_batch:
            raise ValueError(
                "learning.masker_batch must be null for a masker that learns from the critic"
            )
        return self


class Collection(Record):
    """Episodes and replay. Every count of steps is in 20 Hz control steps."""

    episode_steps: int = Field(500, ge=8, le=5000)
    """The longest that an episode lasts."""
    episodes_per_round: int = Field(1, ge=1, le=64)
    """Up to this many cores collect a round, while the learner learns from the rounds before."""
    steps_per_update: float = Field(4.0, gt=0)
    """Steps that are collected for each update."""
    random_steps: int = Field(4000, ge=1)
    """Steps before the first update, acted at random or by the teacher."""
    first_noise: float = Field(1.0, ge=0, le=2)
    """Standard deviation of the exploration noise at the start."""
    last_noise: float = Field(0.1, ge=0, le=2)
    """The same after `noise_steps`."""
    noise_steps: int = Field(1_000_000, ge=1)
    """Steps over which exploration noise falls, and a teacher hands over control."""
    held_share: float = Field(0.0, ge=0, le=0.9)
    """Share of the time that each action is held at a random value. It falls to a quarter."""
    plain_share: Annotated[float, _PLAIN_LOOK] = Field(0.25, ge=0, le=1)
    """Share of episodes in the `train` preset, whatever the run's own."""
    camera_shake: float = Field(0.006, ge=0, le=0.1)
    """Metres. A camera that never moves lets a policy learn one renderer's exact pixels."""
    shuffle_steps: int = Field(0, ge=0)
    """For this long at an episode's start, each frame has the objects laid anew."""
    early_end_share: float = Field(0.0, ge=0, le=1)
    """Share of episodes that end at success, after which little is left to learn."""
    spin_steps: int = Field(0, ge=0)
    """For this long at an episode's start, each frame has the task's `loose` body turned anew."""
    clutter_share: float = Field(0.0, ge=0, le=1)
    """Share of episodes among solid objects, which are placed anew in each frame."""
    second_view: bool = False
    """Also draw each frame through a camera that moves between episodes."""
    replay_gigabytes: float = Field(16.0, gt=0, le=1024)
    """Cap on replay, in memory and again on disk. The oldest episodes go first."""


class Augmentation(Record):
    """What the learner does to images."""

    shift: int = Field(4, ge=0, le=16)
    """Pixels."""
    jitter: Annotated[float, _NO_COPIES] = Field(0.6, ge=0, le=1)
    """Range of brightness, contrast and saturation about 1. Any hue is reached unless it is 0."""
    overlay: Annotated[float, _NO_COPIES] = Field(0.5, ge=0, le=1)
    """Opacity of the overlaid image."""
    overlay_folder: Annotated[str | None, _NO_OVERLAYS] = None
    """A folder of images, such as Places365. Without one, images are generated."""
    spectrum_masking: Annotated[bool, _NO_COPIES] = False
    """In half of the batches, also remove a ring of spatial frequencies."""
    depth_noise: float = Field(1.0, ge=0, le=10)
    """Each episode draws a strength up to this. 1 is the paper's."""


class Concepts(Record):
    """Pruning: the task's own concepts, those less the first, or those and the arm's."""

    visual: Annotated[Amount, _NO_MASK_LABELS] = "task"
    """The bodies that the mask keeps."""
    spatial: Annotated[Amount, _NO_CONCEPTS] = "task"
    """The points that the concept head predicts."""
    fingers: Annotated[bool, _NO_CONCEPTS] = False
    """Also predict the fingertips and weigh their gap, which masked colour barely shows."""


class Teaching(Record):
    """The run in which a teacher learns from the reward, on the simulator's state."""

    steps: int = Field(1_500_000, ge=1, le=10**9)
    """The most that it gets. Raise it to continue, until the student has begun."""
    enough: float = Field(0.95, gt=0, le=1)
    """It stops once this share of its latest 40 trials succeed."""
    restart_share: float = Field(0.5, ge=0, le=0.75)
    """Share of steps in episodes that start where a demonstration or its best episodes got to."""
    noise_steps: int = Field(200_000, ge=1)
    """Steps over which its exploration noise falls."""
    steps_per_update: float = Field(4.0, gt=0)
    """Steps that are collected for each of its updates."""
    hidden: int = Field(128, ge=1, le=4096)
    """Width of its hidden layers."""
    batch: int = Field(256, ge=2, le=4096)
    """Transitions in each of its updates."""
    rate: float = Field(1e-3, gt=0, le=1)
    """Its learning rate."""
    discount: float = Field(0.95, gt=0, lt=1)
    """Of the reward, for each action."""


class Settings(Record):
    """What every method reads. One with settings of its own extends this record, or a section."""

    paths: ClassVar[tuple[str, ...]] = (
        "overlay_folder",
        "start_from",
        "demos",
        "demos_environment",
    )
    """The settings whose letter case matters."""

    method: str = "cggt"
    """CGGT, a baseline, an ablation or a pruning. See `cggt list`."""
    teacher: Literal["none", "scripted", "learned", "demos"] = "none"
    """Who labels the student's frames: the task's script, a policy that first learns from the
    reward on the simulator's state, or demonstrations."""
    demos: str | None = None
    """An HDF5 file of robosuite's or robomimic's. It teaches the student, or a learned teacher."""
    demos_count: Annotated[int | None, _NO_DEMOS] = Field(None, ge=1)
    """Take only this many of that file's demonstrations, from its first."""
    demos_environment: Annotated[str | None, _NO_DEMOS] = None
    """The environment that the file names, if that is built on the task's, as Stack_D0 is."""
    look: str = "train"
    """The randomisation preset. See `cggt list`."""
    view: Literal["fixed", "free"] = "fixed"
    """With `free`, a calibrated camera may stand anywhere."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Of the first weights and of every random draw."""
    steps: int = Field(ge=1, le=10**9)
    """20 Hz control steps. Raise it to continue a finished run."""
    spawn: float | None = Field(None, ge=0, le=0.12)
    """Objects start within this many metres of the table's centre. null keeps robosuite's."""
    start_from: str | None = None
    """A checkpoint. Training begins with each of its weights that has the right shape."""
    frozen: tuple[Axis, ...] = ()
    """Degrees of freedom that the policy does not drive."""
    architecture: Annotated[
        Architecture,
        Idle(_NO_MASKER.why, _NO_MASKER.when, ("mask_from",)),
        Idle("in a ResNet", lambda s: s.architecture.encoder == "resnet", ("convolutions",)),
        Idle(
            "without architecture.keypoints",
            lambda s: not s.architecture.keypoints,
            ("headings", "close_ups", "concept_filter", "heat_floor"),
        ),
    ] = Architecture()
    learning: Update = Update()
    collection: Collection = Collection()
    augmentation: Augmentation = Augmentation()
    concepts: Concepts = Concepts()
    teaching: Annotated[Teaching, _NO_LEARNED_TEACHER] = Teaching()

    @model_validator(mode="after")
    def _parts_fit(self) -> Settings:
        sizes, learning = self.architecture, self.learning
        if sizes.masker == "none" and learning.masker_batch:
            raise ValueError("without a masker, learning.masker_batch must be null")
        if sizes.has_filter and self.teacher == "none":
            raise ValueError("architecture.concept_filter needs a teacher")
        if sizes.mask_from == "rgb" and learning.masker_learns_from == "labels":
            raise ValueError("a masker on rgb needs learning.masker_learns_from: critic")
        if learning.masker_learns_from == "critic" and learning.critic_input == "state":
            raise ValueError(
                "the masker cannot learn from a critic that reads the simulator's state"
            )
        return self

    @classmethod
    def names(cls) -> list[str]:
        """Every setting's dotted name."""
        return list(flatten(cls.model_construct(steps=1).model_dump()))

    def why_idle(self, name: str) -> str | None:
        """What the annotations of this setting, and of its section, say leaves it no effect."""
        section, keys = self, name.split(".")
        for key in keys:
            if not isinstance(section, Record):
                break
            for rule in type(section).model_fields[key].metadata:
                if isinstance(rule, Idle) and keys[-1] in (rule.only or keys) and rule.when(self):
                    return rule.why
            section = getattr(section, key)
        return None

    def label(self) -> str:
        """What a method's own settings add to the task's name, in a run's default folder."""
        return ""

    @classmethod
    def defaults_for(cls, asked: dict[str, Any]) -> dict[str, Any]:
        """A method's defaults that depend on what the user asked for."""
        return {}

    def fingerprints(self) -> dict[str, str]:
        """Of the files that a method's own settings name. A run resumes only with the same."""
        return {}

    def check_files(self) -> None:
        """Refuse a file that a method's own settings name, before a run begins."""


def flatten(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested sections as one mapping, with keys such as `learning.rate`."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= (
            flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat
