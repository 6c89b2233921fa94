"""A node that is built anew whenever the arm node's checkpoint is changed."""

from __future__ import annotations

from typing import ClassVar

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import QoSProfile

from cggt_robot import names
from cggt_robot.launching.graph import load_cell
from cggt_robot.nodes.base import CggtNode
from cggt_robot.status.records import ArmStatus
from policy_core.io.cell import Cell
from policy_core.spec import PolicySpec


class CheckpointFollower(CggtNode):
    changed_checkpoint: ClassVar[str | None] = None
    """The arm's, which takes the place of this node's parameter. It outlives the node."""
    is_replacement: ClassVar[bool] = False

    def follow_checkpoint(self) -> tuple[PolicySpec, Cell]:
        """`load_cell`. The cell stays the one that the graph was launched with."""
        spec, cell = self.load_cell()
        self.listen(DiagnosticArray, names.DIAGNOSTICS, self._on_report, QoSProfile(depth=20))
        if self.changed_checkpoint is not None:
            self.checkpoint = self.changed_checkpoint
            spec = load_cell(self.checkpoint, self.cell_file)[0]
        return spec, cell

    def _on_report(self, message: DiagnosticArray) -> None:
        if (arm := ArmStatus.find(message)) and arm.checkpoint != self.changed_checkpoint:
            kind = type(self)
            kind.changed_checkpoint, kind.is_replacement = arm.checkpoint, True
            self.is_outdated = True
