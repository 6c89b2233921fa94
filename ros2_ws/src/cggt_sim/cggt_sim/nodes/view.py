"""The live view of a simulated cell, which can also shuffle, move the camera and inject faults."""

from __future__ import annotations

import math
import sys
import time
from typing import Any

from std_msgs.msg import String

from cggt_robot.live_view.commands import Command, Control
from cggt_robot.live_view.flow import Flow
from cggt_robot.live_view.headline import Headline, Tone
from cggt_robot.nodes.base import run_node
from cggt_robot.nodes.view import ViewNode
from cggt_robot.status.codes import Mode
from cggt_robot.status.monitor import SILENCE
from cggt_sim import names as sim_names
from cggt_sim import wire
from cggt_sim.status import CellStatus
from policy_core.errors import choose
from policy_core.io.cell import Cell

FAULT_LABELS = {
    "frozen_camera": "The camera freezes",
    "dead_camera": "The camera dies",
    "covered_lens": "The lens is covered",
    "shifted_camera": "The camera is knocked",
    "push": "Someone pushes the hand",
    "link_loss": "The link to the arm is lost",
    "reflex": "The robot's reflex fires",
    "user_stop": "The user stop is pressed",
    "guiding": "Someone guides the arm",
    "singularity": "The robot loses its estimate of force",
    "hand_refuses": "The fingers refuse to move",
    "unhomed_hand": "The fingers were never homed",
}
_RESTARTING = Headline(
    "Moving the camera", "The simulated cell is starting again, which takes a while.", Tone.MOVING
)
_RESTART_SECONDS = 120


class SimViewNode(ViewNode):
    _restart: tuple[Cell | None, float] = (None, -math.inf)
    """The cell whose camera is being moved, and since when."""

    def __init__(self) -> None:
        super().__init__()
        wire.mark_simulated(self)

    def add_controls(self, flow: Flow) -> None:
        super().add_controls(flow)
        faults = self.create_publisher(String, sim_names.FAULT, 5)

        def inject(command: Command) -> None:
            faults.publish(String(data=choose("fault", command.text or "", self._faults)))

        def shuffle(_: Command) -> None:
            flow.forget()
            self.call(sim_names.PLACE)

        def move_camera(_: Command) -> None:
            self._restart = (self.view.cell, time.monotonic())
            self.call(sim_names.MOVE_CAMERA)

        self.add_callers(sim_names.PLACE, sim_names.MOVE_CAMERA)
        self.controls.named |= {
            "shuffle": Control(shuffle, self._why_not_shuffle),
            "move_camera": Control(move_camera, self._why_not_move_camera),
            "inject": Control(inject, self._why_not_inject),
            "mend": Control(lambda _: faults.publish(String(data="none")), self._why_not_mend),
        }

    def headline(self) -> Headline:
        cell, since = self._restart
        is_back = self.view.cell != cell and self.status.mode is Mode.READY
        if is_back or time.monotonic() - since > _RESTART_SECONDS:
            self._restart = (None, -math.inf)
            return super().headline()
        return _RESTARTING

    def state(self) -> dict[str, Any]:
        simulator = self._simulator
        injected = FAULT_LABELS.get(simulator.fault, "") if simulator else ""
        return super().state() | {"simulator": {"faults": self._faults, "injected": injected}}

    @property
    def _simulator(self) -> CellStatus | None:
        return self.status.latest(CellStatus, SILENCE)

    @property
    def _faults(self) -> dict[str, str]:
        """Those that this cell's arm can have."""
        is_franky = (cell := self.status.latest(CellStatus)) and cell.arm == "franky"
        lacking = () if is_franky else sim_names.FRANKY_FAULTS
        return {name: label for name, label in FAULT_LABELS.items() if name not in lacking}

    def _why_not_shuffle(self) -> str | None:
        is_busy = self.flow is not None and self.flow.is_busy
        is_home = self.status.mode is Mode.READY and not is_busy
        return None if is_home else "the arm must be home with empty fingers. Press Home"

    def _why_not_move_camera(self) -> str | None:
        if not self.callers[sim_names.MOVE_CAMERA].service_is_ready():
            return "only `cggt-demo --idle` can move it, and only a camera that it has drawn itself"
        return self._why_not_shuffle()

    def _why_not_inject(self) -> str | None:
        if (cell := self._simulator) is None:
            return "the simulator is silent"
        return None if cell.fault == "none" else "end the last fault first"

    def _why_not_mend(self) -> str | None:
        return None if (cell := self._simulator) and cell.fault != "none" else "none is injected"


def main() -> int:
    return run_node(SimViewNode)


if __name__ == "__main__":
    sys.exit(main())
