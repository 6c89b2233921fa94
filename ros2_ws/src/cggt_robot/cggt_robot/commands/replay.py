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

from cggt_robot import names
from cggt_robot.camera.bags import read_camera
from cggt_robot.launching.graph import load_cell
from cggt_robot.policy.steppers import TargetStepper, stepper_for
from cggt_robot.viz.overlay import draw_answer
from policy_core import load_policy
from policy_core.errors import InputError
from policy_core.geometry.camera import Intrinsics
from policy_core.io.bags import read_bag
from policy_core.io.cell import Cell
from policy_core.io.files import write_atomically
from policy_core.pick.request import Request
from policy_core.runtime.output import PolicyOutput
from policy_core.runtime.policy import Policy
from policy_core.sensing.arm_history import ArmHistory
from policy_core.sensing.depth_filter import DepthFilter
from policy_core.sensing.images import nanoseconds, to_depth_mm, to_intrinsics, to_rgb
from policy_core.sensing.pairing import Pairer

_STEPS_PER_PICTURE = 10
_WARMING_FRAMES = 8  # As many as librealsense's temporal filter remembers.

Answered = tuple[int, np.ndarray, Intrinsics, PolicyOutput]


def _warm_filter(bag: Path, lens: Intrinsics) -> DepthFilter:
    """The robot's had been running before the bag began, and filled holes from earlier frames."""
    depth_filter = DepthFilter(lens)
    depths = (each for each in read_camera(bag) if each.topic == names.RAW_DEPTH)
    for record in reversed(list(itertools.islice(depths, _WARMING_FRAMES))):
        depth_filter(to_depth_mm(record.message()))
    return depth_filter


def frames(bag: Path, filtered: bool) -> Iterator[tuple[int, np.ndarray, np.ndarray, Intrinsics]]:
    """Stamp, colour, depth and intrinsics, as the policy node would get them."""
    pairer, depth_filter = Pairer(), None
    for record in read_camera(bag):
        message, pair = record.message(), None
        if record.topic == names.COLOUR_INFO and depth_filter is None:
            depth_filter = _warm_filter(bag, to_intrinsics(message))
        elif record.topic == names.COLOUR:
            pair = pairer.add(nanoseconds(message), message, is_depth=False)
        elif record.topic == names.RAW_DEPTH and depth_filter is not None:
            depth = depth_filter(to_depth_mm(message)) if filtered else to_depth_mm(message)
            pair = pairer.add(nanoseconds(message), depth * np.float32(0.001), is_depth=True)
        if pair is not None and depth_filter is not None:
            yield nanoseconds(pair[0]), to_rgb(pair[0]), pair[1], depth_filter.intrinsics


def _recorded_points(bag: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """Where the policy first had the target, and the place if there was one."""
    for record in read_bag(bag, [names.CONCEPTS]):
        at = {marker.ns: marker.pose.position for marker in record.message().markers}
        if at.keys() >= {"target", "place"}:
            target, place = (np.array([at[k].x, at[k].y, at[k].z]) for k in ("target", "place"))
            return target, None if np.array_equal(target, place) else place
    raise InputError(f"the bag {bag} has no target. Give one with --target X Y Z")


def _answers(
    bag: Path, policy: Policy, cell: Cell | None, target: list[float] | None
) -> Iterator[Answered]:
    """Concepts are in the cell's base frame. Two arms have no cell, and answer in their scene's."""
    stepper = policy if cell is None else stepper_for(policy, cell)
    if isinstance(stepper, TargetStepper):
        stepper.select(Request.of(target) if target else Request.of(*_recorded_points(bag)))
        stepper.start()
    needs_robot, history = "robot" in policy.needs, ArmHistory()
    topics = (names.EE_POSE, names.JOINT_STATES)
    states = read_bag(bag, topics, topics) if needs_robot else iter(())
    for stamp, rgb, depth, lens in frames(bag, policy.needs_filled_depth):
        while not history.covers(stamp) and (state := next(states, None)):
            add = history.add_pose if state.topic == names.EE_POSE else history.add_joints
            add(state.message())
        if (robot := history.at(stamp)) is not None or not needs_robot:
            yield stamp, rgb, lens, stepper.step(rgb, depth, lens, robot=robot)


def _cell(options: argparse.Namespace, policy: Policy) -> Cell | None:
    """The one that is given, or recorded, or trained for. Two arms have none, and no one base."""
    if options.cell:
        return load_cell(options.checkpoint, options.cell)[1]
    if policy.spec.mounting is None:
        return None
    for record in read_bag(options.bag, [names.CELL]):
        return Cell.from_json(record.message().data, options.bag)
    if "camera_pose" in policy.needs:
        raise InputError(f"{options.bag} does not say where the camera stood. Give --cell FILE")
    return Cell.trained_for(policy.spec)


def run(options: argparse.Namespace) -> None:
    if options.out.exists() and any(options.out.iterdir()):
        raise InputError(f"{options.out} is not empty. Choose another --out")
    policy = load_policy(options.checkpoint)
    spec, rows = policy.spec, []
    if options.target and "target" not in policy.needs:
        raise InputError(f"--target is for Pick, and this checkpoint is for {spec.task}")
    cell = _cell(options, policy)
    camera = cell.camera.pose if cell else spec.camera.optical_pose
    answers = _answers(options.bag, policy, cell, options.target)
    for number, (stamp, rgb, lens, out) in enumerate(answers):
        numbers = np.concatenate([out.action, *out.concepts.values(), [out.mask.mean()]])
        rows.append([str(stamp), *(f"{number:.4f}" for number in numbers), out.doubt or ""])
        if number % _STEPS_PER_PICTURE == 0:
            options.out.mkdir(parents=True, exist_ok=True)
            png = cv2.imencode(".png", draw_answer(rgb, out, spec, camera, lens)[..., ::-1])[1]
            write_atomically(options.out / f"step-{number:05d}.png", png.tobytes(), durable=False)
    if not rows:
        raise InputError(f"the bag {options.bag} has no colour and depth with matching stamps")
    actions = [f"action_{index}" for index in range(spec.action_size)]
    concepts = [f"{axis}_{name}" for name in spec.concepts for axis in "xyz"]
    heads = ["stamp_ns", *actions, *concepts, "mask_share", "doubt"]
    text = io.StringIO()
    csv.writer(text).writerows([heads, *rows])
    write_atomically(options.out / "steps.csv", text.getvalue())
    for doubt, count in Counter(row[-1] for row in rows if row[-1]).most_common():
        print(f"warning: in {count} of {len(rows)} steps, {doubt}", file=sys.stderr)
    frame = "the base frame" if cell else "robosuite's world"
    print(f"{len(rows)} steps, in {frame}: {options.out / 'steps.csv'}, with overlays beside it")
