"""One self-contained page: the t-SNE, the probe, and an episode's attention."""

from __future__ import annotations

import base64
import io
from pathlib import Path

import jinja2
import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from crl_training.evaluation import Trial
from crl_training.inspection.concepts import Sample

_POINTS = 1000
_LEGEND_LIMIT = 12


def draw_tsne(sample: Sample, seed: int) -> bytes:
    """The paper's Figure 6, as a PNG."""
    concepts = np.concatenate(sample.concepts)[:_POINTS]
    points = TSNE(init="random", random_state=seed % 2**32).fit_transform(concepts)
    figure = Figure((11, 4.6), layout="constrained")
    labelled = {"true role": sample.roles, "entity": sample.names}
    for axes, (title, labels) in zip(figure.subplots(1, 2), labelled.items(), strict=True):
        kinds, index = np.unique(labels.ravel()[:_POINTS], return_inverse=True)
        palette = colormaps["tab10" if len(kinds) <= 10 else "tab20"]
        axes.scatter(*points.T, s=9, c=palette(index % palette.N))
        axes.set(title=f"By {title} ({len(kinds)})", xticks=[], yticks=[])
        if len(kinds) <= _LEGEND_LIMIT:
            for number, kind in enumerate(kinds):
                axes.scatter([], [], color=palette(number), label=kind)
            axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=100)
    return picture.getvalue()


def render(sample: Sample, trial: Trial, scores: dict[str, float]) -> str:
    template = Path(__file__).with_name("page.html").read_text()
    return jinja2.Template(template, autoescape=True).render(
        sample=sample,
        trial=trial,
        scores=scores,
        tsne=base64.b64encode(draw_tsne(sample, trial.seed)).decode(),
    )
