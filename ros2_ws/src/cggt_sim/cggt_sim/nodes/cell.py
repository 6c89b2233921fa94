"""The simulated cell: a camera on realsense-ros's topics, the clock, and an arm that obeys.

In real time it keeps to the wall clock, and stamps each frame as it leaves. In lockstep it waits
for the graph's answer to each frame, so a slow machine changes nothing; if `paced`, a fast one
does not outrun the wall clock either. franky-sim cannot wait, and sets the pace itself.
"""

from __future__ import annotations

import json
import os
import shlex
import sys
import time
from pathlib import Path
from typing import Any, cast

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger

from cggt_robot import messages, names
from cggt_robot.nodes.base import CameraPublisher, CggtNode, run_node
from cggt_robot.status.records import OK
from cggt_sim import names as sim_names
from cggt_sim import scenery, wire
from cggt_sim.camera import SimulatedCamera
from cggt_sim.graph import ARMS, REPLICATED_TASKS, is_scene_file
from cggt_sim.plants import DEFAULT_PLANT, find_plant
from cggt_sim.status import CellStatus
from cggt_sim.worlds import World
from policy_core.errors import choose
from policy_core.safety import Target
from policy_core.sensing.images import nanoseconds
from policy_core.sensing.pairing import control_slot
from sim_training.pick.objects import GOALS, SCENES, Goal, SceneKind
from sim_training.tasks import Task

_LOCKSTEP_TIMEOUT = 1.0


class CellNode(CggtNode):
    def __init__(self) -> None:
        super().__init__("cggt_cell")
        wire.mark_simulated(self)
        self._spec, self._cell = spec, cell = self.load_cell()
        self._arm = choose("arm", self.parameter("arm", "sim"), ARMS)
        is_franky = self._arm == "franky"
        self._lockstep = self.parameter("lockstep", False) and not is_franky
        self._in_real_time = not (self._lockstep or is_franky)
        self._is_paced = self.parameter("paced", False) or self._in_real_time
        self._seed, spawn = self.parameter("seed", 0), self.parameter("spawn", 0.1)
        plant = find_plant(self.parameter("plant", DEFAULT_PLANT), self._seed)
        things = shlex.split(self.parameter("things", ""))
        goal = cast(Goal, choose("goal", self.parameter("goal", "lift"), GOALS))
        scene = self.parameter("scene", "")
        # The graph is told of none of these.
        calibration_error = self.parameter("calibration_error", 0.0)
        mass, table_error = self.parameter("object_mass", 0.0), self.parameter("table_error", 0.0)
        self._cell = cell = cell.model_copy(
            update={"table_height": cell.table_height + table_error}
        )
        if is_scene_file(scene):
            task = scenery.task_of_file(Path(scene), spec, cell)
        else:
            kind = cast(SceneKind, choose("scene", scene, SCENES)) if scene else None
            task = scenery.task_in(spec, cell, things, goal, self._seed, kind)
        self._table = scenery.tabletop_in(task)
        if is_franky and task.name in REPLICATED_TASKS:
            from cggt_sim.worlds.franky_task_world import FrankyTaskWorld

            self._world: World = FrankyTaskWorld(spec, cell, spawn, plant, task)
        elif is_franky:
            from cggt_sim.worlds.franky_world import FrankyWorld

            self._world = FrankyWorld(spec, cell, spawn, plant, self._table, mass)
        else:
            self._world = self.robosuite_world(spawn, task, mass)
        self._points: dict[str, Any] = {}
        if self._table is not None:
            self._place(self._seed)
        if self._in_real_time:
            os.nice(10)  # A real camera takes no processor from the nodes that it feeds.
        self._camera = SimulatedCamera(cell, self._seed, calibration_error)
        self._target: Target | None = None
        self._payload = 0.0
        self._answered = dict.fromkeys(("arm", "watchdog", "depth"), 0)
        self._stamp = time.time_ns()
        self._due = time.monotonic()
        self._frames = 0
        self._placements = 0
        self._fault, self._fault_at, self._fault_stamp = "none", 0.0, 0
        self._publisher = CameraPublisher(self)
        self._clock_out = self.create_publisher(Clock, sim_names.CLOCK, 5)
        self._state_out = self.create_publisher(JointState, sim_names.STATE, 5)
        self.create_subscription(JointState, sim_names.COMMAND, self._on_command, 1)
        self.create_service(Trigger, sim_names.PLACE, self._on_place)
        self.create_service(Trigger, sim_names.OBJECTS, self._on_objects)
        self.listen(String, sim_names.FAULT, self._on_fault, QoSProfile(depth=5))
        if self._lockstep:
            self.listen(Image, names.DEPTH, lambda m: self._answered.update(depth=nanoseconds(m)))
            self.listen(
                DiagnosticArray,
                names.WATCHDOG,
                lambda m: self._answered.update(watchdog=nanoseconds(m)),
            )

    def robosuite_world(self, spawn: float, task: Task, mass: float) -> World:
        from cggt_sim.worlds.robosuite_world import RobosuiteWorld

        return RobosuiteWorld(self._spec, self._cell, spawn, task, mass)

    def work(self, executor: SingleThreadedExecutor) -> None:
        interval, before = self._camera.next_interval(), self._stamp
        if self._is_paced:
            self._due = max(self._due + interval, time.monotonic() - interval)
            while (left := self._due - time.monotonic()) > 0:
                executor.spin_once(left)
        for _ in range(3):
            executor.spin_once(0)
        seconds = self._world.advance(interval, self._target, self._payload)
        frame = self._camera.capture(self._world)
        self._stamp = time.time_ns() if self._in_real_time else before + round(seconds * 1e9)
        self._clock_out.publish(Clock(clock=messages.header(self._stamp).stamp))
        if (state := self._world.arm_state()) is not None and self._fault != "link_loss":
            self._state_out.publish(wire.from_state(state, self._stamp))
        if frame is not None:
            self._publisher.publish(*frame, self._camera.intrinsics, self._stamp)
        self._frames += 1
        if self._frames % 3 == 0:
            self._report()
        if self._lockstep:
            is_answered = control_slot(self._stamp) != control_slot(before)
            self._await(executor, ("arm", "watchdog") if is_answered else ("depth", "watchdog"))

    def close(self) -> None:
        self._world.close()

    def _await(self, executor: SingleThreadedExecutor, nodes: tuple[str, ...]) -> None:
        deadline = time.monotonic() + _LOCKSTEP_TIMEOUT
        while (
            any(self._answered[node] < self._stamp for node in nodes)
            and time.monotonic() < deadline
        ):
            executor.spin_once(0.05)

    def _on_command(self, message: JointState) -> None:
        self._target = wire.to_target(message) or self._target
        self._payload, self._answered["arm"] = message.effort[0], nanoseconds(message)

    def _on_place(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._place(self._seed + self._placements)
        self._placements += 1
        response.success, response.message = True, str(self._placements)
        return response

    def _on_objects(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if self._table is not None:
            objects = scenery.true_objects(self._world, self._table, self._spec, self._cell)
            response.success, response.message = True, json.dumps(objects)
        else:
            response.message = "only Pick's cell lists its objects"
        return response

    def _place(self, seed: int) -> None:
        if self._table is None:
            self._world.place(seed)
            return
        target, place = scenery.lay_objects(self._world, self._table, self._spec, self._cell, seed)
        self._points = {
            "object_name": self._table.target_object.name,
            "target": target.round(4).tolist(),
            "place": None if place is None else place.round(4).tolist(),
        }

    def _on_fault(self, message: String) -> None:
        self._fault = choose("fault", message.data, sim_names.FAULTS)
        self._fault_at, self._fault_stamp = time.monotonic(), self._stamp
        self._world.inject(self._fault)
        self._camera.inject(self._fault)

    def _report(self) -> None:
        status = CellStatus(
            arm=self._arm,
            placements=self._placements,
            stamp=self._stamp,
            fault=self._fault,
            fault_since=self._fault_at,
            fault_stamp=self._fault_stamp,
            **vars(self._world.score()),
            **self._points,
        )
        self.report(OK, "simulating", **status.values())


def main() -> int:
    return run_node(CellNode)


if __name__ == "__main__":
    sys.exit(main())
