"""Traces as one HTML file that needs no other."""

from __future__ import annotations

import base64
import io
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from PIL import Image

from sim_training.evaluation.traces import Trace, correlation, first_mistake, verdict

_FILM_COLUMNS = 8


def _film(trace: Trace) -> str:
    """Every frame beside its mask, in one picture."""
    side = len(trace.rgb[0])
    film = Image.new("RGB", (2 * side * _FILM_COLUMNS, side * -(-len(trace.rgb) // _FILM_COLUMNS)))
    for index, (rgb, mask) in enumerate(zip(trace.rgb, trace.masks, strict=True)):
        row, column = divmod(index, _FILM_COLUMNS)
        grey = np.repeat(np.rint(255 * mask[..., None]).astype(np.uint8), 3, 2)
        film.paste(Image.fromarray(np.hstack([rgb, grey])), (2 * side * column, side * row))
    file = io.BytesIO()
    film.save(file, "JPEG", quality=85, subsampling=0)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"


def _whole(values: np.ndarray) -> Any:
    whole = np.rint(np.nan_to_num(values)).astype(int)
    return np.ma.masked_array(whole, np.isnan(values)).tolist()


def _episode(trace: Trace, tolerance_mm: float) -> dict[str, Any]:
    mistake = None if trace.success else first_mistake(trace, tolerance_mm)
    return {
        "group": trace.group,
        "success": trace.success,
        "return": trace.total_reward,
        "seconds": np.round(trace.seconds, 2).tolist(),
        "predicted": _whole(1000 * np.array(trace.predicted)),
        "true": _whole(1000 * np.array(trace.true)),
        "errors": _whole(trace.errors_mm),
        "mistake": mistake and mistake[0],
        "film": _film(trace),
    }


def render(title: str, traces: list[Trace], tolerance_mm: float) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True
    )
    return templates.get_template("page.html").render(
        title=title,
        traces=traces,
        verdicts=[verdict(trace, tolerance_mm) for trace in traces],
        correlation=correlation(traces),
        data={
            "names": traces[0].names,
            "side": len(traces[0].rgb[0]),
            "columns": _FILM_COLUMNS,
            "tolerance": tolerance_mm,
            "episodes": [_episode(trace, tolerance_mm) for trace in traces],
        },
    )
