"""Runs episodes in a simulated graph, through the services that an operator would call."""

from __future__ import annotations

import contextlib
import functools
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.publisher import Publisher
from std_msgs.msg import String

from cggt_robot import names
from cggt_robot.arm.exclusive_control import DISCOVERY_SECONDS
from cggt_robot.client.graph_client import GraphClient
from cggt_robot.client.selector import Selector
from cggt_robot.launching.graph import NodeSpec, network_environment
from cggt_robot.status.codes import NO_CAUSE, Cause, Code, Mode, RefusedError, StopError
from cggt_robot.status.records import ArmStatus, PolicyHealth
from cggt_sim import names as sim_names
from cggt_sim import wire
from cggt_sim.processes import RunningGraph, private_domain
from cggt_sim.status import CellStatus
from policy_core.errors import CggtError
from policy_core.pick.request import Request
from policy_core.reasons import Reason

_START_SECONDS = 300.0  # A first run compiles the simulator.
_EPISODE_SECONDS = 600.0


@dataclass(frozen=True)
class EpisodeResult:
    success: bool
    fault: str | None
    peak_contact_force: float
    peak_table_force: float
    ended_by: str = ""
    """Why the arm stopped, or did not start."""
    code: Code = Code.NONE
    reason: Reason | None = None


class Operator:
    def __init__(self, graph: RunningGraph, client: GraphClient) -> None:
        self.graph, self.client = graph, client
        self._publishers: dict[str, Publisher] = {}
        self.selector = Selector(client)
        wire.mark_simulated(client.node)
        client.check = graph.check
        client.watch(DiagnosticArray, names.WATCHDOG)

    @property
    def cell(self) -> CellStatus:
        return self.client.report(CellStatus)

    def wait_until_up(self) -> None:
        client = self.client
        client.latest.pop(names.WATCHDOG, None)
        client.report(CellStatus, _START_SECONDS)
        policy = functools.partial(client.report, PolicyHealth, _START_SECONDS)
        client.wait_for("the policy node to step", lambda: policy().rate, _START_SECONDS)
        client.report(ArmStatus, _START_SECONDS)
        client.wait_for("the watchdog", lambda: names.WATCHDOG in client.latest, _START_SECONDS)

    def wait_seconds(self, seconds: float) -> None:
        """Let simulated time pass."""
        until = self.cell.stamp + seconds * 1e9
        self.client.wait_for("the cell", lambda: self.cell.stamp >= until, _EPISODE_SECONDS)

    def publisher(self, kind: type, topic: str) -> Publisher:
        """A publisher that has found its reader, so that its first message is not lost."""
        if topic not in self._publishers:
            self._publishers[topic] = publisher = self.client.node.create_publisher(kind, topic, 5)
            self.client.wait_for(f"a reader of {topic}", publisher.get_subscription_count, 10)
            self.wait_seconds(0.2)  # The reader's side of the match may come later than ours.
        return self._publishers[topic]

    def withdraw(self, topic: str) -> None:
        """End our publisher, if we have one, and wait until a killed node's is forgotten too."""
        if topic in self._publishers:
            self.client.node.destroy_publisher(self._publishers.pop(topic))
        count = self.client.node.count_publishers
        self.client.wait_for(f"one publisher of {topic}", lambda: count(topic) == 1, 60)

    def inject(self, fault: str) -> None:
        self.publisher(String, sim_names.FAULT).publish(String(data=fault))
        self.client.wait_for(f"the fault {fault}", lambda: self.cell.fault == fault, 10)

    def prepare(self) -> None:
        """Empty the hand, home the arm, and place the objects anew."""
        client = self.client
        if client.arm.mode == Mode.FAULT:
            try:
                self.retry(client.recover)
            except CggtError:  # Some causes last until the arm has left its pose.
                client.request(names.DISARM)
        if client.arm.holding:  # An operator would take the object from the fingers.
            client.move_fingers(closed=False)
        while not self._has_gone_home():
            client.move_fingers(closed=False)
        placements = int(client.call(sim_names.PLACE))
        client.wait_for("the objects", lambda: self.cell.placements == placements, 30)

    def _has_gone_home(self) -> bool:
        """Fingers that were still closing may turn out to hold an object, or to hold none."""
        try:
            return self.client.home().mode == Mode.READY
        except StopError as error:
            if error.code is not Code.SLIPPED:
                raise
            return False

    def retry(self, ask: Callable[[], object]) -> None:
        """A refusal is waited out for a moment, since the last fault may still be clearing."""
        for _ in range(20):
            with contextlib.suppress(RefusedError):
                ask()
                return
            self.wait_seconds(0.1)
        ask()

    def start(self) -> None:
        self.retry(lambda: self.client.request(names.START))

    def finish(self) -> EpisodeResult:
        client = self.client

        def is_over() -> bool:
            return self.cell.success or client.arm.mode != Mode.RUNNING

        client.wait_for("the episode's end", is_over, _EPISODE_SECONDS)
        client.call(names.STOP)
        client.wait_for("the arm to stop", lambda: client.arm.mode != Mode.RUNNING, 10)
        # The cell's last report may be from before the end, and Pick's success must hold a while.
        self.wait_seconds(0.7 if client.arm.cause.code in (Code.LIFTED, Code.PLACED) else 0.15)
        arm, cell = client.arm, self.cell
        fault = arm.cause.sentence if arm.mode == Mode.FAULT else None
        contact, table = round(cell.peak_contact_force, 1), round(cell.peak_table_force, 1)
        return EpisodeResult(cell.success and not fault, fault, contact, table, *arm.cause)

    def select(self) -> Cause:
        """Click on any target and place that the cell has drawn. Returns the policy's doubt."""
        if (cell := self.cell).target is None:
            return NO_CAUSE
        return self.selector.select(Request.of(cell.target, cell.place), _EPISODE_SECONDS).doubt

    def run_episode(self) -> EpisodeResult:
        self.prepare()
        if doubt := self.select():
            return EpisodeResult(False, None, 0.0, 0.0, *doubt.prefixed("doubt"))
        self.start()
        return self.finish()


@contextlib.contextmanager
def operate(
    nodes: list[NodeSpec], logs: Path, domain: int | None = None, namespace: str = ""
) -> Iterator[Operator]:
    """Start a graph on this machine alone, and end it afterwards."""
    domain = private_domain() if domain is None else domain
    os.environ.update(network_environment(is_open=False))
    with GraphClient(namespace, domain) as client:
        time.sleep(DISCOVERY_SECONDS)
        if any(client.node.count_publishers(topic) for topic in (names.EE_POSE, names.ACTION)):
            raise CggtError(f"another graph is on ROS domain {domain}. Choose another domain")
        with RunningGraph(nodes, logs, domain, namespace) as graph:
            operator = Operator(graph, client)
            operator.wait_until_up()
            yield operator
