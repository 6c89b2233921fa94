"""Keeps the last 30 s of the graph in memory, and saves them on any fault."""

from __future__ import annotations

import itertools
import math
import os
import sys
import time
from collections import deque
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile
from std_srvs.srv import Trigger

from cggt_robot import names
from cggt_robot.nodes.base import CggtNode, run_node
from cggt_robot.recording.fault_bags import FaultBags
from cggt_robot.recording.recorder import TopicListener, check_room
from cggt_robot.status.codes import Mode
from cggt_robot.status.records import ERROR, OK, ArmStatus
from policy_core.errors import CggtError, InputError
from policy_core.io.bags import Recorded

_KEPT_SECONDS = 30
_MOST_BYTES = 600 * 2**20  # 30 s at 424x240 are 450 MB. Larger frames are kept for less long.
_OVERHEAD_BYTES = 16 * 2**20  # A bag's index and headers, with room to spare.
_AFTERMATH_SECONDS = 1.0


class RecorderNode(CggtNode):
    def __init__(self) -> None:
        super().__init__("cggt_recorder")
        os.nice(10)
        self._folder = Path(self.parameter("faults", "faults")).expanduser().absolute()
        if self._folder.is_file():
            raise InputError(
                f"the parameter faults must name a folder, and {self._folder} is a file"
            )
        self._fault_bags = FaultBags(self._folder)
        self._recent: deque[Recorded] = deque()
        self._bytes, self._is_in_fault = 0, False
        self._save_at, self._report_at = math.inf, 0.0
        self._news = (OK, f"keeping the last {_KEPT_SECONDS} s")
        self._listener = TopicListener(self, self._keep)
        self.listen(DiagnosticArray, names.DIAGNOSTICS, self._on_diagnostics, QoSProfile(depth=20))
        self.create_service(Trigger, names.SAVE_RECENT, self._on_request)

    def work(self, executor: SingleThreadedExecutor) -> None:
        super().work(executor)
        if time.monotonic() > self._save_at:
            self.close()
        if time.monotonic() > self._report_at:
            self._report_at = time.monotonic() + 1
            self.report(*self._news)

    def close(self) -> None:
        """Save a fault that is waiting for its aftermath."""
        if self._save_at < math.inf:
            self._save_at = math.inf
            self._save(is_fault=True)

    def _keep(self, record: Recorded) -> None:
        self._recent.append(record)
        self._bytes += len(record.data)
        oldest = record.time_ns - _KEPT_SECONDS * 10**9
        while self._recent and (self._bytes > _MOST_BYTES or self._recent[0].time_ns < oldest):
            self._bytes -= len(self._recent.popleft().data)

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        if arm := ArmStatus.find(message):
            if arm.mode == Mode.FAULT and not self._is_in_fault:
                self._save_at = min(self._save_at, time.monotonic() + _AFTERMATH_SECONDS)
            self._is_in_fault = arm.mode == Mode.FAULT

    def _on_request(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        path = self._save(is_fault=False)
        response.success, response.message = bool(path), str(path or self._news[1])
        return response

    def _save(self, *, is_fault: bool) -> Path | None:
        """What a user asked for is theirs: it is outside the budget, and never deleted."""
        stem = time.strftime(f"{'fault' if is_fault else 'recent'}-%Y%m%d-%H%M%S")
        paths = (self._folder / (f"{stem}-{n}" if n > 1 else stem) for n in itertools.count(1))
        path = next(each for each in paths if not each.exists())
        try:
            if not self._recent:
                raise CggtError("no message has been recorded yet")
            self._folder.mkdir(parents=True, exist_ok=True)
            if is_fault:
                self._fault_bags.make_room(self._bytes + _OVERHEAD_BYTES)
            else:
                check_room(self._folder)
            bag = self._listener.open_bag(path, self._recent[0].time_ns)
            for record in self._recent:
                bag.write(record.topic, record.kind, record.time_ns, record.data)
            bag.close()
            if is_fault:
                self._fault_bags.add(path)
        except (CggtError, OSError) as error:
            self._news = (ERROR, f"{path.name} was not saved: {error}")
            return None
        self._news = (OK, f"saved {path}")
        self.get_logger().info(self._news[1])
        return path


def main() -> int:
    return run_node(RecorderNode)


if __name__ == "__main__":
    sys.exit(main())
