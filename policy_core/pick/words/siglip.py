"""Scores pictures against words with a SigLIP model, on the CPU."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer, logging

_TOKENS = 64  # SigLIP was trained with every text padded to this.
_SCALE = 0.7  # Of the model's own pictures. It halves the time, and an object has few pixels.
_NOUNS = """apple, ball, banana, battery, block of wood, book, bottle, bowl, box, bracket, brush,
    cable, can, carton, clamp, cloth, cup, drill, fork, glove, hammer, jar, knife, lemon, lid, mug,
    orange, pen, phone, plate, pliers, remote control, roll of tape, scissors, screwdriver, shoe,
    spatula, sponge, spoon, spray bottle, stapler, stone, toy, tray, tube, vegetable, wrench,
    piece of plastic"""
_NOUNS_WEIGHT = 0.8  # It is under 1, since one of them may mean the same as the words.


class Siglip:
    """A sharp picture matches every text better than a blurred one. So the words' logit is
    lessened by how well common nouns fit. `model` is a name on Hugging Face, or a folder."""

    def __init__(self, model: str) -> None:
        logging.set_verbosity_error()  # It warns of tokens that SigLIP does not use.
        try:  # On a robot's computer without a network, asking the hub takes minutes.
            self._load(model, local_files_only=True)
        except OSError:
            self._load(model, local_files_only=False)
        self._nouns = self._embedded([f"a {each.strip()}" for each in _NOUNS.split(",")])

    @torch.inference_mode()
    def __call__(self, words: str, pictures: list[np.ndarray]) -> np.ndarray:
        model = self._model
        pixels = torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2) / 127.5 - 1
        vision = model.config.vision_config
        side = round(_SCALE * vision.image_size / vision.patch_size) * vision.patch_size
        pixels = torch.nn.functional.interpolate(pixels, side, mode="bilinear", antialias=True)
        seen = model.vision_model(pixels, interpolate_pos_encoding=True).pooler_output
        texts = torch.cat([self._embedded([words]), self._nouns])
        logits = torch.nn.functional.normalize(seen) @ texts.T
        logits = model.logit_scale.exp() * logits + model.logit_bias
        return (logits[:, 0] - _NOUNS_WEIGHT * logits[:, 1:].logsumexp(1)).numpy()

    def _load(self, model: str, local_files_only: bool) -> None:
        self._model = AutoModel.from_pretrained(model, local_files_only=local_files_only)
        self._tokenizer = AutoTokenizer.from_pretrained(model, local_files_only=local_files_only)

    @torch.inference_mode()
    def _embedded(self, texts: Sequence[str]) -> torch.Tensor:
        tokens = self._tokenizer(
            [f"this is a photo of {each.lower()}." for each in texts],
            padding="max_length",
            max_length=_TOKENS,
            truncation=True,
            return_tensors="pt",
        )
        embeddings = self._model.text_model(tokens["input_ids"]).pooler_output
        return torch.nn.functional.normalize(embeddings)
