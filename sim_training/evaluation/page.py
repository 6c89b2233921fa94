"""Traces as one HTML file that needs no other."""

from __future__ import annotations

import base64
import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from matplotlib import colormaps
from PIL import Image

from sim_training.evaluation.traces import RobotLog, Trace, correlation, explain, first_mistake

_FILM_COLUMNS = 8


def _film(pairs: Iterable[tuple[np.ndarray, np.ndarray]]) -> dict[str, Any]:
    """Each pair side by side, and all of them in one picture."""
    frames = [Image.fromarray(np.hstack(pair)) for pair in pairs]
    width, height = frames[0].size
    film = Image.new("RGB", (width * _FILM_COLUMNS, height * -(-len(frames) // _FILM_COLUMNS)))
    for index, frame in enumerate(frames):
        row, column = divmod(index, _FILM_COLUMNS)
        film.paste(frame, (width * column, height * row))
    file = io.BytesIO()
    film.save(file, "JPEG", quality=85, subsampling=0)
    picture = f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
    return {"picture": picture, "width": width, "height": height}


def _grey(mask: np.ndarray) -> np.ndarray:
    return np.repeat(np.rint(255 * mask[..., None]).astype(np.uint8), 3, 2)


def _coloured(depth: np.ndarray, like: np.ndarray) -> np.ndarray:
    """From blue at 0.3 m to red at 1.6 m, and black for no reading."""
    depth = np.array(Image.fromarray(np.nan_to_num(depth)).resize(like.shape[1::-1], 0))
    return colormaps["turbo"]((depth - 0.3) / 1.3, bytes=True)[..., :3] * (depth > 0)[..., None]


def _robot(log: RobotLog) -> dict[str, Any]:
    depths = log.depths or [np.zeros((1, 1), "f4")] * len(log.colours)
    pairs = zip(log.colours, depths, strict=True)
    return {
        "film": _film((rgb, _coloured(depth, rgb)) for rgb, depth in pairs),
        "actions": np.nan_to_num(log.actions).round(3).tolist(),
        "forces": np.nan_to_num(log.forces).round(2).tolist(),
        "modes": log.modes,
    }


def _whole(values: np.ndarray) -> Any:
    whole = np.rint(np.nan_to_num(values)).astype(int)
    return np.ma.masked_array(whole, np.isnan(values)).tolist()


def _episode(trace: Trace, tolerance_mm: float) -> dict[str, Any]:
    mistake = None if trace.success else first_mistake(trace, tolerance_mm)
    sample = len(trace.seconds) - 1 if trace.doubt else mistake and mistake[0]
    if trace.robot is not None and (ending := trace.robot.ending) is not None:
        sample = int(np.abs(np.subtract(trace.seconds, ending.seconds)).argmin())
    return {
        "group": trace.group,
        "success": trace.success,
        "return": trace.total_reward,
        "seconds": np.round(trace.seconds, 2).tolist(),
        "predicted": _whole(1000 * np.array(trace.predicted)),
        "true": _whole(1000 * np.array(trace.true)),
        "errors": _whole(trace.errors_mm),
        "opening": sample,
        "film": _film(zip(trace.rgb, map(_grey, trace.masks), strict=True)),
        "robot": trace.robot and _robot(trace.robot),
    }


def render(title: str, traces: list[Trace], tolerance_mm: float) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True
    )
    return templates.get_template("page.html").render(
        title=title,
        traces=traces,
        explanations=[explain(trace, tolerance_mm) for trace in traces],
        correlation=correlation(traces),
        data={
            "names": traces[0].names,
            "columns": _FILM_COLUMNS,
            "tolerance": tolerance_mm,
            "episodes": [_episode(trace, tolerance_mm) for trace in traces],
        },
    )
