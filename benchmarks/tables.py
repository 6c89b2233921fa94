"""Draws tables of six objects and a tray, as scene files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import yaml

from policy_core.geometry.region import Region
from sim_training.pick.objects.files import read_object

OBJECTS = 6
TRAY = Region.box((0.34, -0.28), (0.7, -0.04))
IN_TRAY = (0.52, -0.16, 0.0)
_AREA = ((0.36, 0.02), (0.69, 0.26))
_RIM, _GAP = 0.04, 0.01


def write_table(file: Path, shapes: Sequence[str], seed: int) -> None:
    """The objects stand anywhere beside the tray, at any yaw, and at least 1 cm apart."""
    rng = np.random.default_rng(seed)
    chosen = [str(each) for each in rng.choice(shapes, OBJECTS, replace=False)]
    radii = np.array([np.hypot(*np.ptp(read_object(e).vertices, axis=0)[:2]) / 2 for e in chosen])
    needed = (radii[:, None] + radii + _GAP) * (1 - np.eye(OBJECTS))
    while True:
        spots = rng.uniform(*_AREA, (OBJECTS, 2))
        are_apart = (np.linalg.norm(spots[:, None] - spots, axis=2) >= needed).all()
        if are_apart and (TRAY.outside(spots) > radii + _GAP).all():
            break
    objects = [
        {"shape": shape, "at": spot.round(4).tolist(), "yaw": int(rng.integers(360))}
        for shape, spot in zip(chosen, spots, strict=True)
    ]
    size = [*np.ptp(TRAY.bounds, axis=0).round(4).tolist(), _RIM]
    file.write_text(yaml.safe_dump({"objects": objects, "tray": {"at": IN_TRAY[:2], "size": size}}))


def plain_shapes(seed: int) -> list[str]:
    """Four blocks, three cylinders, a stick and a tall box, in millimetres."""
    draw = np.random.default_rng(seed).integers
    blocks = [f"box:{draw(25, 60)}x{draw(35, 100)}x{draw(15, 70)}" for _ in range(4)]
    cylinders = [f"cylinder:{draw(30, 68)}x{draw(30, 130)}" for _ in range(3)]
    stick = f"box:{draw(16, 22)}x{draw(90, 120)}x{draw(15, 20)}"
    return [*blocks, *cylinders, stick, f"box:{draw(30, 50)}x{draw(45, 90)}x{draw(100, 150)}"]
