"""CRL: a policy on concepts, and the two mutual-information losses that shape them."""

from __future__ import annotations

from typing import NamedTuple

from torch import Tensor

from crl_training.models.base import Agent, Decision, Episodes, mlp
from crl_training.models.concept_encoder import ConceptEncoder, Concepts, Passage
from crl_training.models.concept_policy import ConceptPolicy
from crl_training.models.matching_start import start_matching
from crl_training.models.mirror import mirrored
from crl_training.settings import Settings
from crl_training.text import Corpus
from crl_training.tracking import Frames

_CLUB_SCENES = 1024  # With motion each step is a scene, and a sample of them will do.


class Reading(NamedTuple):
    passage: Passage
    concepts: Concepts | None
    """Unless they depend on motion, concepts hold for the whole episode."""
    losses: dict[str, Tensor]
    side: int


class Crl(Agent):
    def __init__(self, words: int, settings: Settings) -> None:
        super().__init__()
        self.noise_size = settings.concepts * settings.concept_size
        self._reads_motion, self._mirrors = settings.motion, settings.mirror
        self.encoder = ConceptEncoder(words, settings)
        self.policy = ConceptPolicy(self.noise_size, settings.policy_width)
        self.predictor = mlp(settings.width, 2 * settings.width, 2 * self.noise_size)
        if settings.start == "matching":
            start_matching(self.encoder)

    def prepare(self, corpus: Corpus) -> None:
        if self.encoder.bert:
            self.encoder.bert.prepare(corpus)

    def read(self, episodes: Episodes) -> Reading:
        passage, losses = self.encoder.read(episodes)
        return Reading(
            passage,
            None if self._reads_motion else self.encoder(passage),
            losses,
            episodes.corpus.side,
        )

    def decide(self, reading: Reading, frames: Frames) -> Decision:
        passage, concepts, losses, side = reading
        if concepts is None:
            passage = passage.select(frames.episode)
            concepts = self.encoder(passage, frames.motion)
            shown = concepts.sample
        else:
            shown = concepts.sample.index_select(0, frames.episode)
        if self.training:
            entities, samples = passage.entities.detach(), concepts.sample.flatten(2)
            pairs = (each[:_CLUB_SCENES].flatten(0, 1) for each in (entities, samples))
            losses = losses | self.club(*pairs)
            losses["vib"] = vib(concepts.mean, concepts.log_variance)
        if not self._mirrors:
            logits, value = self.policy(shown.flatten(2), frames.cells[:, 0], frames)
            return Decision(logits, value, losses)
        cells, directions = mirrored(frames.cells[:, 0], side)
        logits, value = self.policy(shown.flatten(2), cells, frames)
        return Decision(logits.gather(1, directions), value, losses)

    def club(self, entities: Tensor, concepts: Tensor) -> dict[str, Tensor]:
        """Equations 4 and 5. The predictor learns from its likelihood, and from nothing else."""
        concepts = (concepts - concepts.mean(0)) / (concepts.std(0) + 1e-3)
        mean, log_variance = self.predictor(entities).chunk(2, -1)
        log_variance = log_variance.tanh()
        precision = (-log_variance).exp()
        misfit = ((concepts.detach() - mean).square() * precision + log_variance).mean() / 2
        mean, precision = mean.detach(), precision.detach()
        # The mean over all pairs, in closed form.
        unpaired = concepts.var(0, correction=0) + (concepts.mean(0) - mean).square()
        bound = ((unpaired - (concepts - mean).square()) * precision).sum(1).mean() / 2
        return {"club": bound, "predictor": misfit}


def vib(mean: Tensor, log_variance: Tensor) -> Tensor:
    """Equation 7: the divergence from a standard normal, for each entity."""
    return (mean.square() + log_variance.exp() - log_variance - 1).sum((2, 3)).mean() / 2
