"""Judges a policy through listed or drawn cameras, whose calibration may be off."""

from __future__ import annotations

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from policy_core.arguments import within
from sim_training.evaluation.evaluator import Evaluator

if TYPE_CHECKING:
    from sim_training.envs.free_rig import FreeRig

FLAGS = dict.fromkeys(("cameras", "calibration_error"), "Pick and the free view")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("Pick, and any checkpoint with the free view").add_argument
    add("--cameras", type=Path, metavar="FILE", help="a JSON list of 4x4 poses in the base frame")
    add(
        "--calibration-error",
        type=within(float, 0, 100),
        metavar="MM",
        help="tell the policy a camera pose that is this far off, and 1 degree for each 15 mm",
    )


@dataclass
class FreeViewEvaluator(Evaluator):
    cameras: Path | None = None
    calibration_error: float = 0
    """In millimetres."""

    def make_rig(self) -> FreeRig:
        from sim_training.free_view.rig import FreeViewRig

        return FreeViewRig(**self.rig_options())

    def rig_options(self) -> dict[str, Any]:
        from sim_training.envs.free_rig import DEGREES_PER_METRE, read_cameras

        metres = self.calibration_error / 1000
        return {
            "cameras": read_cameras(self.cameras) if self.cameras else (),
            "calibration_error": (metres, metres * DEGREES_PER_METRE),
        }

    def describe(self) -> dict[str, Any]:
        return super().describe() | {
            "cameras": self.cameras.name if self.cameras else "drawn",
            "calibration_error_mm": self.calibration_error,
        }
