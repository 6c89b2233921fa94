"""Compares what the camera and the policy see with what the arm and the calibration know."""

from __future__ import annotations

import itertools
from collections import Counter, deque

import numpy as np

from cggt_robot.status.codes import NO_CAUSE, Cause, Code
from policy_core.geometry.camera import Intrinsics
from policy_core.geometry.hand import FRANKA_HAND
from policy_core.geometry.pose import Pose
from policy_core.io.cell import Cell

# Points inside the two ends of the Franka Hand's housing, in the grip frame.
_HAND_ENDS = np.array(
    [
        list(
            itertools.product(
                side * np.linspace(0.06, 0.088, 5), (-0.008, 0, 0.008), (-0.065, -0.055, -0.045)
            )
        )
        for side in (-1, 1)
    ]
)
# Under the housing, a centimetre apart and a centimetre beyond it.
_FOOTPRINT = np.mgrid[-0.11:0.11:23j, -0.03:0.03:7j, 0:0:1j].reshape(3, -1).T
_STRAY_READINGS = 1
_END_HIDDEN = 0.6  # The cosine beyond which an end that points away passes behind the wrist.
# A sound cell's depth is a centimetre off, its calibration another, and half of it may be missing.
_HAND_TOLERANCE = 0.03
_TABLE_TOLERANCE = 0.03
# Across the picture. A free camera can see the housing edge-on, and miss it by a sound calibration.
_CALIBRATION_ERRORS = 0.014 * np.array([(0, 0, 0), (1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)])
_SHADOW_SLOPE = 0.08  # Left of a hand that is elsewhere lies its stereo shadow, and then the scene.
_CONCEPT_TOLERANCE = 0.06
_LEAST_SHARE_READ = 0.2
_LEAST_TABLE_READ = 0.08  # A plain table can lack half its depth, and the arm's shadow takes more.
_FRAMES_TO_ALARM = {"frozen": 2, "depth": 5, "concept": 5}
_POSE_REACH_NS = 100_000_000
_MOST_LAG_NS = 500_000_000
_FRAMES_A_POSE_IS_NEW = 3
_QUEUED_POSES = 5  # On a busy computer, this many may still come after the link is lost.
ALARMS = (
    *(Code.CAMERA_FROZEN, Code.LENS_COVERED, Code.CAMERA_MOVED, Code.WRONG_DEPTH_UNIT),
    *(Code.WORKSPACE_UNSEEN, Code.CONCEPT_MISMATCH, Code.CLOCK_MISMATCH, Code.ARM_SILENT),
)
_FROZEN = Cause("the camera is frozen: it repeats one image", Code.CAMERA_FROZEN)


class Watchdog:
    """Poses are in the base frame. `alarm` is the cause that has lasted several frames."""

    def __init__(self, cell: Cell, sees_hand: bool = True) -> None:
        """Without `sees_hand`, the arm or an object may stand between the camera and the hand."""
        self._sees_hand, self._hand = sees_hand, cell.fingers.hand
        self._cell, self._camera = cell, cell.camera.pose
        self._poses: deque[tuple[int, Pose]] = deque(maxlen=200)
        self._frames_since_pose, self._unmatched_poses = np.inf, 0
        self._last_depth = np.empty(0)
        self._streaks: Counter[str] = Counter()
        self._causes: dict[str, Cause] = {}
        self.concept_error = 0.0
        self.has_room_below = False
        """Whether the last frame showed free space under the hand, down to the landing height."""
        low, high = cell.workspace.low, cell.workspace.high
        xs, ys = np.linspace(low[0], high[0], 16), np.linspace(low[1], high[1], 16)
        self._table = np.array(list(itertools.product(xs, ys, [cell.table_height])))

    @property
    def alarm(self) -> Cause:
        lasting = (
            check for check, frames in _FRAMES_TO_ALARM.items() if self._streaks[check] >= frames
        )
        return next((self._causes[check] for check in lasting), NO_CAUSE)

    def see_pose(self, stamp_ns: int, grip: Pose) -> None:
        self._poses.append((stamp_ns, grip))
        self._frames_since_pose, self._unmatched_poses = 0, self._unmatched_poses + 1

    def see_depth(self, stamp_ns: int, depth: np.ndarray, intrinsics: Intrinsics) -> None:
        """`depth` is unfiltered, since hole filling would paint over a covered lens."""
        sample = depth[::4, ::4]
        frozen = bool((sample > 0).any()) and np.array_equal(
            sample, self._last_depth, equal_nan=True
        )
        self._last_depth = sample.copy()
        self._note("frozen", _FROZEN if frozen else NO_CAUSE)
        self._frames_since_pose += 1
        self._note(
            "depth",
            self._check_clocks(stamp_ns)
            or self._check_table(depth, intrinsics)
            or self._check_hand(stamp_ns, depth, intrinsics),
        )
        self.has_room_below = self._sees_room_below(stamp_ns, depth, intrinsics)

    def see_concept(self, stamp_ns: int, predicted_grip: np.ndarray) -> None:
        grip = self.pose_at(stamp_ns)
        if grip is not None:
            self.concept_error = float(np.linalg.norm(predicted_grip - grip.position))
            cause = Cause(
                f"the policy sees the gripper {self.concept_error * 1000:.0f} mm "
                "from where the arm has it",
                Code.CONCEPT_MISMATCH,
            )
            self._note("concept", NO_CAUSE if self.concept_error <= _CONCEPT_TOLERANCE else cause)

    def _note(self, check: str, cause: Cause) -> None:
        self._streaks[check] = self._streaks[check] + 1 if cause else 0
        self._causes[check] = cause

    def pose_at(self, stamp_ns: int) -> Pose | None:
        nearest = min(self._poses, key=lambda pose: abs(pose[0] - stamp_ns), default=None)
        return nearest[1] if nearest and abs(nearest[0] - stamp_ns) <= _POSE_REACH_NS else None

    def _read(
        self, points: np.ndarray, depth: np.ndarray, lens: Intrinsics, reach: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Those of the points that are in view, and the depth read along the ray to each.

        A hole takes the first reading within `reach` pixels to its left.
        """
        seen = self._camera.inverse().apply(points)
        pixels = np.rint(lens.project(np.maximum(seen, (-np.inf, -np.inf, 1e-3)))).astype(int)
        in_view = ((pixels >= 0) & (pixels < depth.shape[::-1])).all(1)
        columns = np.maximum(pixels[in_view, :1] - np.arange(reach + 1), 0)
        reads = np.nan_to_num(depth[pixels[in_view, 1:], columns], posinf=0)
        return seen[in_view], reads[np.arange(len(reads)), (reads > 0).argmax(1)]

    def _sees_room_below(self, stamp_ns: int, depth: np.ndarray, lens: Intrinsics) -> bool:
        """Whatever stands higher than that crosses the layer that is tested, or hides it."""
        grip = self.pose_at(stamp_ns)
        if grip is None:
            return False
        layer = grip.apply(_FOOTPRINT) - (0, 0, self._cell.limits.landing_height)
        seen, read = self._read(layer, depth, lens)
        is_free, is_blocked = read > seen[:, 2], (read > 0) & (read <= seen[:, 2])
        is_seen = is_free.sum() >= _LEAST_SHARE_READ * len(layer)
        return bool(is_seen and is_blocked.sum() <= _STRAY_READINGS)

    def _check_clocks(self, stamp_ns: int) -> Cause:
        """Poses that keep coming, but with stamps far from the frames', are not a lost link."""
        if self._frames_since_pose > _FRAMES_A_POSE_IS_NEW:
            return NO_CAUSE
        ahead = stamp_ns - self._poses[-1][0]
        if -_MOST_LAG_NS <= ahead <= _POSE_REACH_NS:
            self._unmatched_poses = 0
        if self._unmatched_poses <= _QUEUED_POSES:
            return NO_CAUSE
        return Cause(
            f"the camera and the arm are on different clocks: its stamps are {ahead / 1e9:+.1f} s "
            "from the arm's. Synchronise the machines, and give all nodes the same use_sim_time",
            Code.CLOCK_MISMATCH,
        )

    def _check_table(self, depth: np.ndarray, lens: Intrinsics) -> Cause:
        seen, read = self._read(self._table, depth, lens)
        if len(read) < len(self._table) / 4:
            return Cause("the calibrated camera does not see the workspace", Code.WORKSPACE_UNSEEN)
        if np.mean(read > 0) < _LEAST_TABLE_READ:
            sentence = f"the lens is covered: only {np.mean(read > 0):.0%} of the table gives depth"
            return Cause(sentence, Code.LENS_COVERED)
        rays, read = seen[read > 0] / seen[read > 0, 2:], read[read > 0]
        height = self._table_height(rays * read[:, None])
        if abs(height) <= _TABLE_TOLERANCE:
            return NO_CAUSE
        scale = 10 ** np.rint(np.log10(np.median(read) / np.median(seen[:, 2])))
        if abs(self._table_height(rays * read[:, None] / scale)) <= _TABLE_TOLERANCE:
            return Cause(
                f"depth is in the wrong unit: it reads {scale:g} times the table's distance. "
                "Publish 16UC1 in millimetres or 32FC1 in metres, and check depth_units",
                Code.WRONG_DEPTH_UNIT,
            )
        return Cause(
            f"the table is {height * 1000:+.0f} mm from its calibrated height: "
            "the camera has moved or is blocked",
            Code.CAMERA_MOVED,
        )

    def _table_height(self, seen: np.ndarray) -> float:
        """The arm and the objects only ever stand above the table, so the lowest part is it."""
        return float(np.quantile(self._camera.apply(seen)[:, 2], 0.2)) - self._cell.table_height

    def _check_hand(self, stamp_ns: int, depth: np.ndarray, lens: Intrinsics) -> Cause:
        """A camera that slides along the table sees the same table, but not the same hand."""
        grip = self.pose_at(stamp_ns)
        if grip is None:
            return Cause("the arm reports no pose: its node or its link is down", Code.ARM_SILENT)
        grip = self._hand.stock_grip(grip)
        errors = _CALIBRATION_ERRORS[: 1 if self._sees_hand else None] @ self._camera.rotation.T
        if any(self._shows_hand(Pose(error) @ grip, depth, lens) for error in errors):
            return NO_CAUSE
        return Cause(
            "the hand is not seen where the arm has it: "
            "the camera has moved, or the calibration is wrong",
            Code.CAMERA_MOVED,
        )

    def _shows_hand(self, grip: Pose, depth: np.ndarray, lens: Intrinsics) -> bool:
        camera = grip.inverse() @ self._camera
        facing = camera.position[0] / (np.hypot(*camera.position[:2]) + 1e-12)
        for end in _HAND_ENDS:
            if facing * np.sign(end[0, 0]) < -_END_HIDDEN:
                continue
            seen, read = self._read(grip.apply(end), depth, lens, round(lens.fx * _SHADOW_SLOPE))
            rays = (seen / seen[:, 2:]) @ camera.rotation.T + 1e-12
            faces = np.where(rays > 0, *FRANKA_HAND.housing)
            errors = (read - ((faces - camera.position) / rays).max(1))[read > 0]
            errors = np.abs(errors) if self._sees_hand else errors
            if len(errors) >= len(end) * _LEAST_SHARE_READ and np.median(errors) > _HAND_TOLERANCE:
                return False
        return True
