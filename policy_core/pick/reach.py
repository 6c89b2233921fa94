"""What a cell lets Pick's hand do."""

from __future__ import annotations

from dataclasses import dataclass

from policy_core.cell import Cell
from policy_core.hand_shape import FRANKA_HAND, Hand
from policy_core.pick.terms import TABLE_Z
from policy_core.safety import Limits


@dataclass(frozen=True)
class Reach:
    """The hand, and the heights in robosuite's world between which the safety filter keeps it."""

    hand: Hand = FRANKA_HAND
    floor: float = TABLE_Z + Limits().table_clearance
    ceiling: float = float("inf")

    @staticmethod
    def of(cell: Cell) -> Reach:
        low, high = (
            end[2] - cell.table_height for end in (cell.workspace.low, cell.workspace.high)
        )
        floor = max(low, cell.limits.table_clearance)
        return Reach(Hand.of(cell.fingers), TABLE_Z + floor, TABLE_Z + high)
