"""Pick's masks and doubts on real RealSense frames.

A frame is an .npz with `rgb`, `depth`, `K`, `table_from_camera` and perhaps `label`. The objects of
one whose name holds `glass` are clear. Each labelled object is clicked at several of its pixels.
"""

import argparse
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy import ndimage

from benchmarks.pick_doubts import name_of
from policy_core import RobotState, load_policy
from policy_core.geometry.pose import Pose
from policy_core.geometry.world import TABLE_Z
from policy_core.pick.terms import POINTING_DOWN
from policy_core.reasons import Reason
from policy_core.runtime.observation import Observation
from policy_core.runtime.output import PolicyOutput
from policy_core.runtime.policy import Policy
from sim_training.evaluation.preview import Glimpse, draw_sheet

_CLICKS = 10
_STEPS = 10  # Half a second.
_RIM = 6  # Pixels of a label's edge, where nobody would click.
_OUT_OF_VIEW = RobotState(Pose(np.array([0, 0, 3.0]), POINTING_DOWN), 0.08)
_OF_SIGHT = (Reason.NO_OBJECT, Reason.TOO_LITTLE_DEPTH, Reason.UNSEEN, Reason.LOST)
# Columns and rows to click in the frames that have no labels.
_UNLABELLED = {"m3t_0": ((652, 295), (460, 250)), "vispcube_0": ((385, 290),)}


def read_frame(path: Path) -> tuple[Observation, np.ndarray | None]:
    stored = np.load(path)
    camera = stored["table_from_camera"] + np.outer((0, 0, 1, 0), (0, 0, 0, TABLE_Z))
    frame = Observation.of(stored["rgb"], stored["depth"], stored["K"], camera, _OUT_OF_VIEW)
    return frame, stored.get("label")


def click(policy: Policy, frame: Observation, row: int, column: int) -> PolicyOutput:
    """The answer half a second after a click on this pixel."""
    assert frame.intrinsics is not None and frame.camera_pose is not None
    ray = np.linalg.solve(frame.intrinsics.matrix, (column, row, 1))
    policy.reset(frame.camera_pose.apply(ray * frame.depth[row, column]))
    return [policy.answer(frame) for _ in range(_STEPS)][-1]


def clicks(
    policy: Policy, frame: Observation, label: np.ndarray
) -> Iterator[tuple[int, np.ndarray, PolicyOutput]]:
    rng = np.random.default_rng(0)
    for item in np.unique(label)[1:]:
        inside = ndimage.binary_erosion(label == item, iterations=_RIM) & (frame.depth > 0)
        for pixel in rng.choice(np.argwhere(inside), _CLICKS):
            yield int(item), pixel, click(policy, frame, *pixel)


def measure(folder: Path, checkpoint: str) -> tuple[dict[str, Any], list[Glimpse]]:
    policy, glimpses = load_policy(checkpoint), {}
    overlaps: dict[str, list[float]] = {}
    doubts: dict[str, list[Reason | None]] = {"opaque": [], "clear": []}
    for path in sorted(folder.glob("*.npz")):
        frame, label = read_frame(path)
        for pixel in _UNLABELLED.get(path.stem, ()):
            out, name = click(policy, frame, *pixel[::-1]), f"{path.stem} {pixel}"
            glimpses[name] = Glimpse(name, frame.rgb, frame.depth, out, np.array(pixel))
        if label is None:
            continue
        for item, at, out in clicks(policy, frame, label):
            name, is_clear = f"{path.stem} {item}", "glass" in path.stem
            glimpses[name] = Glimpse(name, frame.rgb, frame.depth, out, at[::-1])
            doubts["clear" if is_clear else "opaque"].append(out.reason)
            kept, true = (
                (out.camera_mask > 0.5)[frame.depth > 0],
                np.equal(label, item)[frame.depth > 0],
            )
            if not is_clear:
                overlaps.setdefault(name, []).append((kept & true).sum() / (kept | true).sum())
    means = {name: round(float(np.mean(each)), 3) for name, each in overlaps.items()}
    report = {"mean_iou": round(float(np.mean(list(means.values()))), 3), "iou": means}
    for kind, found in doubts.items():
        names = Counter(map(name_of, found))
        report[kind] = {"doubts_of_sight": sum(each in _OF_SIGHT for each in found)}
        report[kind] |= {"clicks": len(found), "doubts": dict(names)}  # type: ignore[operator]
    return report, list(glimpses.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--checkpoint", default="Pick")
    parser.add_argument("--picture", type=Path, metavar="PNG")
    options = parser.parse_args()
    torch.set_num_threads(1)
    figures, sheet = measure(options.folder, options.checkpoint)
    if options.picture:
        options.picture.write_bytes(draw_sheet(sheet))
    print(json.dumps(figures, indent=2))
