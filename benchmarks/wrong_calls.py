"""How often Pick names a wrong call before the arm moves, and whether it accuses a right one.

Every scene has a new camera whose calibration is 15 mm and 1 degree off, a base 0 to 112 mm above
the table, and `deploy`'s raw depth. In every second scene the arm has left its home.
"""

from __future__ import annotations

import json
import re
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
import torch
from scipy import ndimage

from benchmarks.pages import fill
from benchmarks.reporting import main, milliseconds
from policy_core import CggtError, Pose, RobotState, load_policy
from policy_core.geometry.pose import yawed
from policy_core.io.cell import Cell, Fingers
from policy_core.runtime.policy import Policy
from sim_training.envs.free_rig import WORST_CALIBRATION, FreeRig
from sim_training.pick.env import PickEnv, pick_env
from sim_training.pick.task import to_judge

NAMED, STOPPED, MOVED = "named", "stopped for another reason", "moved"
RESULTS = Path(__file__).with_name("results") / "pick/wrong-calls.json"
_STEPS = 40
_ABOUT_THE_CALL = re.compile(r"\b(Pass|Give|Use) |in metres")
_RGB = np.zeros((240, 424, 3), np.uint8)


@dataclass(frozen=True)
class Scene:
    """A right call. `base` is the arm's, and `other_joints` are those of a second before."""

    depth: np.ndarray
    lens: np.ndarray
    camera: Any
    grip: Any
    gap: float
    joints: Any
    target: np.ndarray
    base: Pose
    other_joints: np.ndarray
    fingers: Fingers = field(default_factory=Fingers)


def make_env() -> PickEnv:
    env = pick_env(to_judge([], 0), FreeRig(calibration_error=WORST_CALIBRATION))
    # While bodies may sleep, MuJoCo does not move a fixed one, so the base would keep one height.
    env.scene.model.opt.enableflags &= ~int(mujoco.mjtEnableBit.mjENBL_SLEEP)
    return env


def scene_of(env: PickEnv, seed: int) -> Scene:
    env.begin(seed)
    rng = np.random.default_rng(seed)

    def wander() -> None:
        """Upwards and aside, so that it meets no object."""
        action = np.append(rng.uniform(-0.6, 0.6, 6) * (1, 1, 0, 0.4, 0.4, 1), -1)
        for step in range(20):
            if env.advance(np.array([0, 0, 0.5, 0, 0, 0, -1]) if step < 5 else action).reflex:
                return

    if seed % 2:
        wander()
    depth, robot = env.frame().depth, env.told()["robot"]
    base = Pose(env.scene.data.body("robot0_link0").xpos.copy())
    target = (env.rig.told_pose @ env.rig.pose.inverse()).apply(env.scenario.target)
    told = (env.rig.lens.matrix, env.rig.told_pose, robot.grip_pose, robot.finger_gap, robot.joints)
    wander()
    return Scene(depth, *told, target, base, env.told()["robot"].joints)


def in_world(scene: Scene, world: Pose) -> Scene:
    poses = {name: world @ getattr(scene, name) for name in ("camera", "grip", "base")}
    return replace(scene, target=world.apply(scene.target), **poses)


def with_lens(scene: Scene, scale: Any) -> Scene:
    """The click is carried into the world through the wrong intrinsics too."""
    lens = scene.lens * scale
    pixel = scene.lens @ scene.camera.inverse().apply(scene.target)
    return replace(scene, lens=lens, target=scene.camera.apply(np.linalg.solve(lens, pixel)))


def _matrix(pose: Pose) -> np.ndarray:
    return np.block([[pose.rotation, pose.position[:, None]], [np.zeros(3), 1]])


def _along_hand(metres: float, degrees: float) -> Pose:
    return Pose(np.array([0, 0, metres]), yawed(np.radians(degrees)))


def _ranges(scene: Scene) -> np.ndarray:
    rows, columns = np.indices(scene.depth.shape)
    rays = np.dstack([columns, rows, np.ones_like(rows)]) @ np.linalg.inv(scene.lens).T
    return scene.depth * np.linalg.norm(rays, axis=2)


def _half_missing(scene: Scene) -> Scene:
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=scene.depth.shape), 3)
    noise[scene.depth == 0] = -np.inf
    return replace(scene, depth=np.where(noise > np.median(noise), scene.depth, 0))


def _long_fingers(scene: Scene) -> Scene:
    """The grip site moves with them. The depth still shows Franka's."""
    return replace(
        scene, grip=scene.grip @ _along_hand(0.05, 0), fingers=Fingers(extra_length=0.05)
    )


Change = Callable[[Scene], Scene]


def _set(name: str, value: Callable[[Scene], Any]) -> Change:
    return lambda scene: replace(scene, **{name: value(scene)})


def _of_pose(part: str, name: str) -> dict[str, tuple[Change, str]]:
    """The mistakes that either pose can have."""
    changes: dict[str, tuple[Callable[[Pose, Scene], Any], str]] = {
        "in millimetres": (lambda p, _: Pose(1000 * p.position, p.rotation), "millimetres"),
        "in the base frame": (lambda p, scene: scene.base.inverse() @ p, "base frame"),
        "inverted": (lambda p, _: p.inverse(), "inverted"),
        "as a column-major matrix": (lambda p, _: _matrix(p).T, "column-major"),
        "with its rotation transposed": (lambda p, _: Pose(p.position, p.rotation.T), "transposed"),
        "with xyzw read as wxyz": (lambda p, _: Pose.from_wxyz(p.position, p.xyzw), "xyzw"),
        "with wxyz read as xyzw": (lambda p, _: Pose.from_xyzw(p.position, p.wxyz), "xyzw"),
    }

    def on_scene(change: Callable[[Pose, Scene], Any]) -> Change:
        return _set(part, lambda scene: change(getattr(scene, part), scene))

    return {
        f"`{name}` {how}": (on_scene(change), f"{name} .*{word}")
        for how, (change, word) in changes.items()
    }


def _grip_as(metres: float, degrees: float) -> Change:
    return _set("grip", lambda scene: scene.grip @ _along_hand(metres, degrees))


def _camera_as(*axes: tuple[int, int, int]) -> Change:
    return _set("camera", lambda scene: scene.camera @ Pose(rotation=np.transpose(axes)))


def _lens_times(x: float, y: float, centre: bool) -> Change:
    scale = np.array([[x, 1, x if centre else 1], [1, y, y if centre else 1], [1, 1, 1]])
    return lambda scene: with_lens(scene, scale)


MISTAKES: dict[str, tuple[Change, str]] = {
    "`O_T_EE` as `grip_pose`": (_grip_as(0.0069, 90), "grip_pose .* be O_T_EE"),
    "the flange's position in `grip_pose`": (_grip_as(-0.0965, 0), "at the flange"),
    "`panda_hand` as `grip_pose`": (_grip_as(-0.0965, 90), "panda_hand"),
    "`panda_link8` as `grip_pose`": (_grip_as(-0.0965, 135), "panda_link8"),
    **_of_pose("grip", "grip_pose"),
    "one finger's position as the gap": (_set("gap", lambda s: s.gap / 2), "one finger"),
    "robosuite's two finger positions summed": (_set("gap", lambda s: 0.0), "opposite signs"),
    "the gap in millimetres": (_set("gap", lambda s: 1000 * s.gap), "finger_gap .*millimetres"),
    "`joints` in degrees": (_set("joints", lambda s: np.degrees(s.joints)), "degrees"),
    "`joints` reversed": (_set("joints", lambda s: np.flip(s.joints)), "reverse"),
    "`joints` from another time": (_set("joints", lambda s: s.other_joints), "same instant"),
    **_of_pose("camera", "camera_pose"),
    "`camera_pose` in OpenGL's axes": (_camera_as((1, 0, 0), (0, -1, 0), (0, 0, -1)), "OpenGL"),
    "`camera_pose` of `camera_link`": (
        _camera_as((0, 0, 1), (-1, 0, 0), (0, -1, 0)),
        "camera_link",
    ),
    "the depth sensor's intrinsics": (_lens_times(0.69, 0.69, False), "depth sensor's"),
    "intrinsics of twice the resolution": (_lens_times(2, 2, True), "another resolution"),
    "intrinsics of half the resolution": (_lens_times(0.5, 0.5, True), "another resolution"),
    "intrinsics normalised": (_set("lens", lambda s: s.lens / [[424], [240], [1]]), "normalised"),
    "intrinsics transposed": (_set("lens", lambda s: s.lens.T), "intrinsics .*transposed"),
    "depth in millimetres": (_set("depth", lambda s: s.depth * 1000), "in metres"),
    "depth in feet": (_set("depth", lambda s: s.depth / 0.3048), "in metres"),
    "depth ten times too small": (_set("depth", lambda s: s.depth / 10), "in metres"),
    "depth as the range along each ray": (_set("depth", _ranges), "along each ray"),
    "the frame upside down": (_set("depth", lambda s: s.depth[::-1]), "upside down"),
    "`target` in the base frame": (
        _set("target", lambda s: s.base.inverse().apply(s.target)),
        "target .*base frame",
    ),
    "`target` in the camera's frame": (
        _set("target", lambda s: s.camera.inverse().apply(s.target)),
        "target .*camera's frame",
    ),
}
"""Each with a pattern that the sentence must match."""

RIGHT_CALLS: dict[str, Change] = {
    "as it is": lambda scene: scene,
    "the table 40 mm higher than said": lambda s: in_world(s, Pose(np.array([0, 0, 0.04]))),
    "the table 40 mm lower than said": lambda s: in_world(s, Pose(np.array([0, 0, -0.04]))),
    "half of the depth missing": _half_missing,
    "fingers 50 mm longer": _long_fingers,
}
CALLERS: dict[str, Change] = {
    "robosuite's world": lambda scene: scene,
    "another origin and heading": lambda s: in_world(s, Pose(np.array([0.3, -0.2, 0]), yawed(2))),
    "no joints": lambda scene: replace(scene, joints=None),
}


def first_doubt(policy: Policy, scene: Scene, seconds: list[float]) -> str | None:
    """The sentence that comes before any motion, if one does. `seconds` gains the first step's."""
    cell = Cell.trained_for(policy.spec)
    policy.use_cell(cell.model_copy(update={"fingers": scene.fingers}))
    try:
        policy.reset(target=scene.target)
        for step in range(_STEPS):
            robot, began = RobotState(scene.grip, scene.gap, scene.joints), time.process_time()
            out = policy.step(_RGB, scene.depth, scene.lens, scene.camera, robot)
            if step == 0:
                seconds.append(time.process_time() - began)
            if out.action[:6].any():
                return None
            if out.doubt:
                return out.doubt
    except CggtError as error:
        return str(error)
    return None


def outcome(policy: Policy, scene: Scene, pattern: str, seconds: list[float]) -> str:
    doubt = first_doubt(policy, scene, seconds)
    return MOVED if doubt is None else NAMED if re.search(pattern, doubt) else STOPPED


def is_accused(policy: Policy, scene: Scene, seconds: list[float]) -> bool:
    """Pick's own doubts are about the scene, and not about the call."""
    doubt = first_doubt(policy, scene, seconds)
    return doubt is not None and bool(_ABOUT_THE_CALL.search(doubt))


def is_accused_with_closed_fingers(env: PickEnv, policy: Policy, seed: int) -> bool:
    """They start anywhere from shut to half open, and the simulated arm obeys the policy."""
    env.begin(seed)
    gap = (0.0, 0.02, 0.04)[seed % 3]
    while env.scene.finger_gap() > gap + 0.002 and env.steps < 4 * _STEPS:
        env.advance(np.append(np.zeros(6), 1))
    policy.use_cell(Cell.trained_for(policy.spec))
    policy.reset(env.scenario.target)
    for _ in range(_STEPS // 2):
        out = policy.answer(env.frame())
        if out.doubt or out.action[:6].any():
            break
        env.advance(out.action)
        env.advance(policy.hold())
    return bool(_ABOUT_THE_CALL.search(out.doubt or ""))


def measure(scenes: int, seed: int) -> dict[str, Any]:
    torch.set_num_threads(1)
    env, policy, seeds = make_env(), load_policy("Pick"), range(seed, seed + scenes)
    drawn = [scene_of(env, each) for each in seeds]
    told = {name: [caller(scene) for scene in drawn] for name, caller in CALLERS.items()}
    right_seconds: list[float] = []
    wrong_seconds: list[float] = []
    accused = {
        name: {
            caller: sum(is_accused(policy, change(scene), right_seconds) for scene in calls)
            for caller, calls in told.items()
        }
        for name, change in RIGHT_CALLS.items()
    }
    closed = sum(is_accused_with_closed_fingers(env, policy, each) for each in seeds)
    accused["fingers that start 0 to 40 mm apart"] = {next(iter(CALLERS)): closed}
    wrong = {
        name: {
            caller: Counter(outcome(policy, change(each), pattern, wrong_seconds) for each in calls)
            for caller, calls in told.items()
            if not (name.startswith("`joints`") and calls[0].joints is None)
        }
        for name, (change, pattern) in MISTAKES.items()
    }
    return {
        "wrong_calls": {name: {k: dict(v) for k, v in row.items()} for name, row in wrong.items()},
        "right_calls_accused": accused,
        "first_step": {"right": milliseconds(right_seconds), "wrong": milliseconds(wrong_seconds)},
    }


def table(report: dict[str, Any]) -> str:
    def cell(counts: dict[str, int]) -> str:
        stopped = f" + {counts[STOPPED]}" if STOPPED in counts else ""
        return f"{counts.get(NAMED, 0)}{stopped}"

    def lines(title: str, rows: dict[str, Any], show: Callable[[Any], str]) -> list[str]:
        cells = [[title, *CALLERS]]
        cells += [[n, *(show(r[c]) if c in r else "" for c in CALLERS)] for n, r in rows.items()]
        head, *body = ("| " + " | ".join(row) + " |" for row in cells)
        return [head, "|---" * len(cells[0]) + "|", *body]

    wrong = lines(f"Mistakes named, of {report['scenes']}", report["wrong_calls"], cell)
    right = lines(f"Right calls accused, of {report['scenes']}", report["right_calls_accused"], str)
    return "\n".join([*wrong, "", *right])


def write_page() -> None:
    fill("results/wrong-calls.md", {"wrong-calls": table(json.loads(RESULTS.read_text()))})


if __name__ == "__main__":
    main(measure, scenes=40, seed=0)
