"""Calibration on real data: recorded views of a board, and depth frames of tables."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml

from cggt_robot.calibration.board import Corners
from cggt_robot.calibration.hand_eye import View, solve
from cggt_robot.calibration.table import fit_table
from policy_core.errors import InputError, run_command
from policy_core.geometry.camera import Intrinsics
from policy_core.geometry.pose import Pose
from policy_core.io.cell import Workspace

_SETS, _SET_SIZE = 10, 15
_TILT_DEGREES = 1.5
_LIFT_SIZED = Workspace(low=(-0.155, -0.15, 0), high=(0.155, 0.15, 0.25))


def _pose(matrix: Any) -> Pose:
    return Pose(np.array(matrix)[:3, 3], np.array(matrix)[:3, :3])


def _files(folder: Path, pattern: str) -> list[Path]:
    if not (found := sorted(folder.glob(pattern))):
        raise InputError(f"{folder} has no {pattern}")
    return found


def measure_views(folder: Path, sets: int = _SETS) -> dict[str, Any]:
    """Distances are from the author's result, since there is no ground truth."""

    def read(pattern: str) -> list[Any]:
        return [json.loads(path.read_bytes()) for path in _files(folder, pattern)]

    sdk, board = read("*intrinsics.json")[0], read("charuco*.json")[0]
    sides = {key: sdk[key] for key in ("width", "height", "fx", "fy")}
    lens, views = Intrinsics(**sides, cx=sdk["ppx"], cy=sdk["ppy"]), []
    for seen in read("*detections.json"):
        rows, columns = np.divmod(seen["charuco_ids"], board["squares_x"] - 1)
        on_board = np.column_stack([columns + 1, rows + 1, 0 * rows]) * board["square_len_mm"] / 1e3
        pixels = np.array(seen["charuco_corners_px"])
        _, turn, position = cv2.solvePnP(on_board, pixels, lens.matrix, np.zeros(5))
        corners = Corners(on_board, pixels, Pose.from_rotvec(position.ravel(), turn.ravel()))
        views.append(View(_pose(seen["T_ee2base"]), corners))
    authors, found = _pose(read("authors_result.json")[0]["T_cam2base"]), solve(views, lens)

    def from_authors(camera: Pose) -> list[float]:
        return np.multiply(camera.distance_to(authors), (1000, 1)).round(2).tolist()

    subsets = [np.random.default_rng(seed).permutation(len(views)) for seed in range(sets)]
    return {
        "views": len(views),
        "left_out": {index + 1: round(pixels, 1) for index, pixels in found.dropped.items()},
        "mean_pixels": round(float(found.pixel_errors.mean()), 2),
        "mm_and_degrees": from_authors(found.camera),
        "sets_of_15": [
            from_authors(solve([views[index] for index in order[:_SET_SIZE]], lens).camera)
            for order in subsets
        ],
    }


def measure_tables(folder: Path) -> dict[str, Any]:
    """Each frame's height in mm and tilt, with its camera turned as a poor calibration would."""
    report = {}
    for path in _files(folder, "*.npz"):
        with np.load(path) as frame:
            depth, camera = frame["depth"], _pose(frame["table_from_camera"])
            lens = Intrinsics.from_matrix(frame["K"], depth.shape[1], depth.shape[0])
        turns = np.radians(_TILT_DEGREES) * np.array([[0, 0, 0], *np.eye(3)[:2], *-np.eye(3)[:2]])
        tables = [
            fit_table(depth, lens, Pose.from_rotvec((0, 0, 0), turn) @ camera, _LIFT_SIZED)
            for turn in turns
        ]
        report[path.stem] = [[round(t.height * 1000, 1), round(t.tilt_degrees, 2)] for t in tables]
    return report


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=("views", "tables"))
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    measure = measure_views if options.kind == "views" else measure_tables
    sys.exit(
        run_command(lambda: print(yaml.safe_dump(measure(options.folder), default_flow_style=None)))
    )
