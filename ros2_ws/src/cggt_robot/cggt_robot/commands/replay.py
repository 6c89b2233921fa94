"""`cggt-robot replay`: a checkpoint over a bag's frames, without ROS and without an arm."""

from __future__ import annotations

import argparse
import csv
import io
import itertools
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from cggt_robot.launching.graph import load_cell
from cggt_robot.policy.steppers import TargetStepper, stepper_for
from cggt_robot.recording import replaying
from cggt_robot.viz.grasps import draw_grasps
from cggt_robot.viz.overlay import draw_answer
from policy_core import load_policy
from policy_core.errors import InputError
from policy_core.io.cell import Cell
from policy_core.io.files import write_atomically
from policy_core.pick.request import Anything, Request
from policy_core.recordings.arm import RecordedArm
from policy_core.recordings.camera import CameraFrame, RecordedCamera
from policy_core.recordings.imagined_cell import imagined_cell
from policy_core.recordings.selections import Selected, Selections
from policy_core.recordings.steps import recorded_cell
from policy_core.runtime.output import PolicyOutput
from policy_core.runtime.policy import Policy

_STEPS_PER_PICTURE = 10


def run(options: argparse.Namespace) -> None:
    if options.out.exists() and any(options.out.iterdir()):
        raise InputError(f"{options.out} is not empty. Choose another --out")
    camera, policy = RecordedCamera(options.bag, options.camera), load_policy(options.checkpoint)
    if options.target and "target" not in policy.needs:
        raise InputError(f"--target is for Pick, and this checkpoint is for {policy.spec.task}")
    if (first := next(camera.frames(filtered=False), None)) is None:
        raise InputError(f"the bag {options.bag} has no colour and depth with matching stamps")
    cell, is_imagined = _cell(options, policy, first)

    def seen() -> Iterator[replaying.Seen]:
        frames = camera.frames(policy.needs_filled_depth)
        if cell is None or not policy.reads_robot:
            return ((frame, None) for frame in frames)
        arm = RecordedArm(options.bag, cell.fingers.hand)
        if "robot" not in policy.needs:
            return ((frame, arm.at(frame.stamp_ns)) for frame in frames)
        return replaying.with_arm(frames, arm if arm.is_recorded and not is_imagined else None)

    if not (opening := list(itertools.islice(seen(), replaying.PLANNING_FRAMES))):
        raise InputError(f"the bag {options.bag} has no state of the arm at any frame's stamp")
    stepper, selections = policy if cell is None else stepper_for(policy, cell), None
    if isinstance(stepper, TargetStepper):
        selections = _selections(options)
        _show_objects(stepper, opening, options.out)
    count = _show_steps(replaying.answers(stepper, seen(), selections), policy, cell, options.out)
    frame = "the base frame" if cell else "robosuite's world"
    print(f"{count} steps, in {frame}: {options.out / 'steps.csv'}, with overlays beside it")


def _cell(
    options: argparse.Namespace, policy: Policy, first: CameraFrame
) -> tuple[Cell | None, bool]:
    """The one that is given, recorded or trained for, or else imagined. Two arms have none."""
    if options.cell:
        return load_cell(options.checkpoint, options.cell)[1], False
    if policy.spec.mounting is None:
        return None, False
    if cell := recorded_cell(options.bag):
        return cell, False
    if "camera_pose" not in policy.needs:
        return Cell.trained_for(policy.spec), False
    if "target" not in policy.needs:
        raise InputError(f"{options.bag} does not say where the camera stood. Give --cell FILE")
    cell = imagined_cell(first, policy.spec)
    print(
        f"the bag has no cell. The table was found {cell.camera.position[2]:.2f} m below the "
        "camera, and a Franka with its hand raised is imagined on it, facing the camera",
        file=sys.stderr,
    )
    return cell, True


def _selections(options: argparse.Namespace) -> Selections:
    if not options.target and (recorded := Selections.of(options.bag)).changes:
        return recorded
    return Selections([Selected(0, Request.of(options.target or Anything()), True)])


def _show_objects(stepper: TargetStepper, seen: list[replaying.Seen], out: Path) -> None:
    found, frame = replaying.objects_and_grasps(stepper, seen), seen[-1][0]
    pairs, pose = [each[:2] for each in found], stepper.cell.camera.pose
    _write_picture(out / "objects.png", draw_grasps(frame.rgb, pairs, pose, frame.lens))
    axes = ("x", "y", "z", "qx", "qy", "qz", "qw")
    rows = [["id", *axes[:3], "width", "length", "height", *(f"grasp_{a}" for a in axes), "doubt"]]
    for item, grasp, doubt in found:
        grip = _texts(grasp.position, grasp.xyzw) if grasp else [""] * len(axes)
        rows.append([str(item.id), *_texts(item.position, item.size), *grip, doubt])
    _write_table(out / "objects.csv", rows)
    grasps = sum(grasp is not None for _, grasp in pairs)
    print(f"{len(found)} object(s) at the start, {grasps} with a grasp: {out / 'objects.png'}")


def _show_steps(
    answers: Iterator[tuple[CameraFrame, PolicyOutput]], policy: Policy, cell: Cell | None, to: Path
) -> int:
    spec, rows = policy.spec, []
    camera = cell.camera.pose if cell else spec.camera.optical_pose
    for number, (frame, out) in enumerate(answers):
        concepts = [out.concepts.get(name, np.full(3, np.nan)) for name in spec.concepts]
        numbers = _texts(out.action, *concepts, np.atleast_1d(out.mask.mean()))
        rows.append([str(frame.stamp_ns), *numbers, out.doubt or ""])
        if number % _STEPS_PER_PICTURE == 0:
            picture = draw_answer(frame.rgb, out, spec, camera, frame.lens)
            _write_picture(to / f"step-{number:05d}.png", picture)
    actions = [f"action_{index}" for index in range(spec.action_size)]
    points = [f"{axis}_{name}" for name in spec.concepts for axis in "xyz"]
    _write_table(to / "steps.csv", [["stamp_ns", *actions, *points, "mask_share", "doubt"], *rows])
    for doubt, count in Counter(row[-1] for row in rows if row[-1]).most_common():
        print(f"warning: in {count} of {len(rows)} steps, {doubt}", file=sys.stderr)
    return len(rows)


def _texts(*arrays: np.ndarray) -> list[str]:
    return [f"{number:.4f}" for number in np.concatenate(arrays)]


def _write_picture(path: Path, rgb: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, cv2.imencode(".png", rgb[..., ::-1])[1].tobytes(), durable=False)


def _write_table(path: Path, rows: list[list[str]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    write_atomically(path, text.getvalue())
