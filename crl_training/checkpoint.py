"""A trained agent in one safetensors file, with its vocabulary, settings and history."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import pydantic
from torch import Tensor

from crl_training.errors import CrlError
from crl_training.models import make_agent
from crl_training.models.base import Agent
from crl_training.settings import Settings
from crl_training.storage import read_tensors, write_tensors

FORMAT = "crl-agent"
FILE_IN_RUN = "agent.safetensors"
SHIPPED = Path(__file__).with_name("checkpoints")


class Training(pydantic.BaseModel):
    game: str
    used_data_folder: bool
    settings: Settings
    steps: int
    cpu_seconds: float
    hardware: str

    @property
    def why_unfinished(self) -> str | None:
        """None if the run reached its end."""
        if minutes := self.settings.minutes:
            done, planned, unit = self.cpu_seconds, round(60 * minutes, 1), "seconds"
        else:
            done, planned, unit = self.steps, self.settings.steps, "steps"
        return f"its training stopped at {done:,} of {planned:,} {unit}" if done < planned else None


class _Notes(pydantic.BaseModel):
    words: list[str]
    history: list[Training] = pydantic.Field(min_length=1)


def locate(checkpoint: str | Path) -> Path:
    """The file meant by a path, a run folder or a shipped checkpoint's name."""
    path = Path(checkpoint).expanduser()
    shipped = {file.stem: file for file in SHIPPED.glob("*.safetensors")}
    for file in (path, path / FILE_IN_RUN, shipped.get(str(checkpoint).lower(), path)):
        if file.is_file():
            return file
    raise CrlError(
        f"{checkpoint} is not a file, a run folder with an {FILE_IN_RUN}, "
        f"or a shipped checkpoint ({', '.join(shipped)})"
    )


@dataclass(frozen=True)
class Checkpoint:
    weights: dict[str, Tensor]
    words: list[str]
    history: list[Training]
    """The runs that it was transferred through, its own last."""

    @property
    def training(self) -> Training:
        return self.history[-1]

    @staticmethod
    def read(checkpoint: str | Path) -> Checkpoint:
        path = locate(checkpoint)
        weights, stored = read_tensors(path, FORMAT)
        try:
            notes = _Notes.model_validate(stored)
        except pydantic.ValidationError as error:
            raise CrlError(f"{path} has damaged metadata at {error.errors()[0]['loc']}") from None
        if not all(weight.isfinite().all() for weight in weights.values()):
            raise CrlError(f"{path} is damaged: it holds NaN or infinity")
        return Checkpoint(weights, notes.words, notes.history)

    def write(self, path: Path) -> None:
        notes = _Notes(words=self.words, history=self.history)
        write_tensors(path, FORMAT, self.weights, notes.model_dump(mode="json"))

    def agent(self) -> Agent:
        agent = make_agent(len(self.words), self.training.settings)
        try:
            agent.load_state_dict(self.weights)
        except RuntimeError:
            raise CrlError("the checkpoint's weights do not fit its settings") from None
        return agent.eval()
