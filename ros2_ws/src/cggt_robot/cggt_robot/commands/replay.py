"""`cggt-robot replay`: a checkpoint over a bag's frames, without ROS and without an arm."""

from __future__ import annotations

import argparse
import csv
import io
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from cggt_robot import names
from cggt_robot.camera.bags import read_camera
from cggt_robot.camera.filters import DepthFilter
from cggt_robot.camera.images import nanoseconds, to_depth_mm, to_intrinsics, to_rgb
from cggt_robot.camera.pairing import Pairer
from cggt_robot.overlay import draw_concepts, draw_mask
from policy_core import load_policy
from policy_core.camera import Intrinsics
from policy_core.errors import InputError
from policy_core.files import write_atomically

_STEPS_PER_PICTURE = 10


def frames(bag: Path) -> Iterator[tuple[int, np.ndarray, np.ndarray, Intrinsics]]:
    """Stamp, colour, filtered depth and intrinsics, as the policy node would get them."""
    pairer, depth_filter = Pairer(), None
    for record in read_camera(bag):
        message, pair = record.message(), None
        if record.topic == names.COLOUR_INFO and depth_filter is None:
            depth_filter = DepthFilter(to_intrinsics(message))
        elif record.topic == names.COLOUR:
            pair = pairer.add(nanoseconds(message), message, is_depth=False)
        elif record.topic == names.RAW_DEPTH and depth_filter is not None:
            depth = depth_filter(to_depth_mm(message)) * np.float32(0.001)
            pair = pairer.add(nanoseconds(message), depth, is_depth=True)
        if pair is not None and depth_filter is not None:
            yield nanoseconds(pair[0]), to_rgb(pair[0]), pair[1], depth_filter.intrinsics


def run(options: argparse.Namespace) -> None:
    if options.out.exists() and any(options.out.iterdir()):
        raise InputError(f"{options.out} is not empty. Choose another --out")
    policy = load_policy(options.checkpoint)
    spec, rows = policy.spec, []
    for step, (stamp, rgb, depth, lens) in enumerate(frames(options.bag)):
        out = policy.step(rgb, depth, lens)
        numbers = np.concatenate([out.action, *out.concepts.values(), [out.mask.mean()]])
        rows.append([str(stamp), *(f"{number:.4f}" for number in numbers)])
        if step % _STEPS_PER_PICTURE == 0:
            picture = draw_mask(rgb, out.mask, lens, spec.camera.intrinsics(spec.image_size))
            draw_concepts(picture, out.concepts, spec.camera.optical_pose, lens)
            options.out.mkdir(parents=True, exist_ok=True)
            png = cv2.imencode(".png", picture[..., ::-1])[1].tobytes()
            write_atomically(options.out / f"step-{step:05d}.png", png, durable=False)
    if not rows:
        raise InputError(f"the bag {options.bag} has no colour and depth with matching stamps")
    actions = [f"action_{index}" for index in range(spec.action_size)]
    concepts = [f"{axis}_{name}" for name in spec.concepts for axis in "xyz"]
    text = io.StringIO()
    csv.writer(text).writerows([["stamp_ns", *actions, *concepts, "mask_share"], *rows])
    write_atomically(options.out / "steps.csv", text.getvalue())
    print(f"{len(rows)} steps: {options.out / 'steps.csv'}, with overlays beside it")
