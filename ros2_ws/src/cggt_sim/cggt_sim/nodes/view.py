"""The live view of a simulated cell, which can also shuffle, move the camera and inject faults."""

from __future__ import annotations

import sys

import viser
from std_msgs.msg import String
from std_srvs.srv import Trigger

from cggt_robot import names
from cggt_robot.nodes.base import run_node
from cggt_robot.nodes.view import ViewNode
from cggt_robot.status.codes import Mode
from cggt_robot.status.monitor import SILENCE
from cggt_sim import names as sim_names
from cggt_sim import wire
from cggt_sim.status import CellStatus


class SimViewNode(ViewNode):
    def add_commands(self) -> None:
        wire.mark_simulated(self)
        super().add_commands()
        for service in (sim_names.PLACE, sim_names.MOVE_CAMERA):
            self.callers[service] = self.create_client(Trigger, service)
        self._faults = self.create_publisher(String, sim_names.FAULT, 5)

    def add_controls(self, gui: viser.GuiApi) -> None:
        super().add_controls(gui)
        with gui.add_folder("Simulator"):
            self.add_button("Shuffle the objects", self._shuffle, self._why_not_shuffle)
            self.add_button("Move the camera", self._move_camera, self._why_not_move_camera)
            self._fault = gui.add_dropdown("Fault", sim_names.FAULTS[1:])
            self.add_button(
                "Inject it", lambda: self._inject(self._fault.value), self._why_no_fault
            )
            self.add_button("Clear it", lambda: self._inject("none"), self._why_not_clear)

    @property
    def _simulator(self) -> CellStatus | None:
        return self.status.latest(CellStatus, SILENCE)

    def _inject(self, fault: str) -> None:
        self._faults.publish(String(data=fault))

    def _shuffle(self) -> None:
        self.call(sim_names.PLACE)
        for topic in (names.CLICKED_POINT, names.PLACE_POINT):
            self.point(topic, None)

    def _move_camera(self) -> None:
        self.call(sim_names.MOVE_CAMERA)

    def _why_not_shuffle(self) -> str | None:
        return None if self.status.mode == Mode.READY else "the arm must be home"

    def _why_not_move_camera(self) -> str | None:
        if self.callers[sim_names.MOVE_CAMERA].service_is_ready():
            return None if self.status.mode else "the graph is starting"
        return "only `cggt-demo --idle` can, for a free view and without --cell"

    def _why_no_fault(self) -> str | None:
        if (cell := self._simulator) is None:
            return "the simulator is silent"
        needs_franky = self._fault.value in sim_names.FRANKY_FAULTS
        return "it needs --arm franky" if needs_franky and cell.arm == "sim" else None

    def _why_not_clear(self) -> str | None:
        return None if (cell := self._simulator) and cell.fault != "none" else "none is injected"


def main() -> int:
    return run_node(SimViewNode)


if __name__ == "__main__":
    sys.exit(main())
