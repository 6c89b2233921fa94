"""A user's folder of images."""

from __future__ import annotations

import itertools
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from policy_core.errors import InputError

MAX_FILES_LISTED = 2_000_000
_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp")


def list_images(folder: Path, setting: str) -> list[Path]:
    """The images anywhere under the folder that `setting` names."""
    if not folder.is_dir():
        raise InputError(f"{setting}: {folder} is not a folder")
    listed = itertools.islice(folder.rglob("[!.]*"), MAX_FILES_LISTED)
    files = sorted(file for file in listed if file.suffix.lower() in _SUFFIXES)
    if not files:
        raise InputError(f"{setting}: no {', '.join(_SUFFIXES)} under {folder}")
    return files


def read_image(file: Path, side: int) -> np.ndarray:
    """Its central square."""
    try:
        with Image.open(file) as image:
            return np.array(ImageOps.fit(image.convert("RGB"), (side, side)))
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"cannot read the image {file}: {error}") from None
