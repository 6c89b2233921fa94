"""Scores pictures against words with a SigLIP model, on the CPU."""

from __future__ import annotations

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer, logging

_TOKENS = 64  # SigLIP was trained with every text padded to this.


class Siglip:
    """`model` is a name on Hugging Face, or a folder."""

    def __init__(self, model: str) -> None:
        logging.set_verbosity_error()  # It warns of tokens that SigLIP does not use.
        self._tokenizer = AutoTokenizer.from_pretrained(model)
        self._model = AutoModel.from_pretrained(model).eval()

    @torch.inference_mode()
    def __call__(self, words: str, pictures: list[np.ndarray]) -> np.ndarray:
        text = self._tokenizer(
            [f"this is a photo of {words.lower()}."],
            padding="max_length",
            max_length=_TOKENS,
            truncation=True,
            return_tensors="pt",
        )
        pixels = torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2) / 127.5 - 1
        pixels = torch.nn.functional.interpolate(
            pixels, self._model.config.vision_config.image_size
        )
        answer = self._model(input_ids=text["input_ids"], pixel_values=pixels)
        return answer.logits_per_image[:, 0].numpy()
