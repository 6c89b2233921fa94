"""A sheet of what the camera and the policy see as episodes begin."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from policy_core.runtime.output import PolicyOutput


class Glimpse(NamedTuple):
    title: str
    rgb: np.ndarray
    depth: np.ndarray
    out: PolicyOutput
    click: np.ndarray | None = None
    """The pixel that the operator chose."""


def draw_sheet(glimpses: Sequence[Glimpse]) -> bytes:
    """A PNG with a row for each: colour with the mask, depth, and the policy's own picture."""
    from matplotlib.figure import Figure  # It is slow to load, and only this needs it.

    wide = glimpses[0].rgb.shape[1] / glimpses[0].rgb.shape[0]
    figure = Figure(figsize=(2.3 * (2 * wide + 2), 2.55 * len(glimpses)), layout="constrained")
    rows = figure.subplots(len(glimpses), 4, squeeze=False, width_ratios=(wide, wide, 1, 1))
    for axes, (title, rgb, depth, out, click) in zip(rows, glimpses, strict=True):
        axes[0].imshow(rgb)
        if out.camera_mask.max() > 0.5:
            axes[0].contour(out.camera_mask, [0.5], colors="lime", linewidths=1.2)
        if click is not None:
            axes[0].plot(*click, "k+")
        for each, metres in ((axes[1], depth), (axes[2], out.frame.depth_mm / 1000)):
            near, far = np.quantile(metres[metres > 0], (0.01, 0.9)) if metres.any() else (0, 1)
            each.imshow(np.where(metres > 0, metres, np.nan), "turbo", vmin=near, vmax=far)
        axes[3].imshow(out.mask, "gray", vmin=0, vmax=1)
        names = (title, out.doubt or "depth", "the policy's view", "its mask")
        for each, name in zip(axes, names, strict=True):
            each.set_title(name.partition(":")[0], fontsize=9, parse_math=False)
            each.set(xticks=[], yticks=[])
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=90)
    return png.getvalue()
