"""The settings of a run that learns from recordings."""

from __future__ import annotations

import hashlib
from typing import Any, ClassVar

from pydantic import Field, model_validator

from policy_core.errors import InputError
from policy_core.io.checkpoint import Checkpoint
from policy_core.io.trials import trial_of
from policy_core.recordings.folders import find_bags
from sim_training.pick.settings import PickSettings
from sim_training.runs.views import VIEWS
from sim_training.settings import Collection, Settings, Update, overrides

# Such an actor reads only the concepts, so the encoder can take larger steps without upsetting it.
_BEHIND_FILTER = overrides(Update(optimiser="muon", rate=4e-4), Collection(spin_steps=48))
# A grasp that needs close-ups needs more episodes too. A second core plays them meanwhile.
_PRECISE = overrides(Collection(steps_per_update=18.0), steps=90_000)


class RecordingSettings(Settings):
    paths: ClassVar[tuple[str, ...]] = (*Settings.paths, "recordings")

    recordings: tuple[str, ...] = ()
    """Folders that `cggt-robot trials` wrote, or single bags."""
    recorded_batch: int = Field(8, ge=2, le=4096)
    """Recorded samples in each update, beside the simulated batch."""

    @model_validator(mode="after")
    def _has_sources(self) -> RecordingSettings:
        if self.recordings and not self.start_from:
            raise ValueError(
                "--recordings fine-tunes a policy, so it needs --start-from CHECKPOINT"
            )
        return self

    @classmethod
    def defaults_for(cls, asked: dict[str, Any]) -> dict[str, Any]:
        """The networks and the view of the checkpoint that it starts from."""
        if not isinstance(start := asked.get("start_from"), str):
            return {}
        spec = Checkpoint.read(start).spec
        if spec.networks == "tracking":
            raise InputError(f"{start} is a tracking policy, which cannot learn from recordings")
        if spec.networks != "cggt":
            return {}
        sizes = {"architecture": spec.architecture.model_dump()}
        faster = _BEHIND_FILTER if spec.architecture.has_filter else {}
        longer = _PRECISE if faster and spec.architecture.close_ups else {}
        return overrides(VIEWS[spec.view].changes, sizes, faster, longer, view=spec.view)

    def fingerprints(self) -> dict[str, str]:
        """By the bags' names and their trials' outcomes. The bags themselves are gigabytes."""
        digest = hashlib.sha256()
        for bag in find_bags(self.recordings):
            marks = [trial.success] if (trial := trial_of(bag)) else []
            digest.update(f"{bag.name} {marks}\n".encode())
        return {"recordings_sha256": digest.hexdigest()}

    def check_files(self) -> None:
        super().check_files()
        if not find_bags(self.recordings):
            raise InputError(f"the method {self.method} needs --recordings FOLDER")


class PickRecordingSettings(RecordingSettings, PickSettings):
    paths: ClassVar[tuple[str, ...]] = (*PickSettings.paths, "recordings")

    recorded_batch: int = Field(16, ge=2, le=4096)
    """Recorded samples in each update, beside the simulated batch."""
