"""The settings that Pick's methods share."""

from __future__ import annotations

from pathlib import Path
from typing import ClassVar

from pydantic import Field

from sim_training.settings import Settings

_READS = """method seed teacher look view steps start_from architecture.bottleneck
    architecture.hidden architecture.layer_norm learning.batch learning.augmented
    learning.state_batch learning.rate learning.contrastive_rate learning.temperature
    learning.discount learning.return_steps learning.target_rate learning.spatial_weight
    learning.value_weight learning.averaging collection.episode_steps collection.episodes_per_round
    collection.steps_per_update collection.random_steps collection.first_noise
    collection.last_noise collection.noise_steps collection.replay_gigabytes"""
IGNORED = [name for name in Settings.names() if name not in _READS.split()]


class PickSettings(Settings):
    paths: ClassVar[tuple[str, ...]] = (*Settings.paths, "things")

    things: tuple[str, ...] = ()
    """Your own parts: STL, OBJ, PLY or GLB files, box:WxLxH or cylinder:DxH."""
    stills_per_moment: int = Field(16, ge=1, le=64)  # Stored runs have it under this name.
    """Synthetic samples drawn for each transition of an episode."""

    def label(self) -> str:
        return "".join(f"-{Path(first).stem.replace(':', '')}" for first in self.things[:1])

    def check_files(self) -> None:
        from sim_training.pick.objects.files import read_objects  # trimesh is slow to load.

        read_objects(self.things)
