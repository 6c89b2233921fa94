"""What a task's policy is to bring about, in terms of the concepts that it predicts."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from policy_core.records import Record, Vector


class Goal(Record):
    """One object is to come into a box. Positions are in robosuite's world frame."""

    carried: str
    """The spatial concept that the hand moves."""
    low: Vector
    high: Vector
    """The box's corners."""
    support: str | None = None
    """A concept that stays where it is, from which the box's x and y are counted."""
    grasped: str | None = None
    """The concept at which the fingers take the object, if that is not `carried`."""
    is_held: bool = False
    """The object stays in the fingers at the end. Otherwise the hand must have left it."""
    hand: str = "gripper"
    """The concept that lies between the fingers."""

    @property
    def concepts(self) -> set[str]:
        return {self.hand, self.carried, self.support or self.hand, self.grasped or self.hand}

    def distance(self, concepts: Mapping[str, np.ndarray]) -> float:
        """Metres from the object to the box, and 0 within it."""
        position = np.array(concepts[self.carried], float)
        if self.support is not None:
            position[:2] -= concepts[self.support][:2]
        return float(np.linalg.norm(position - position.clip(self.low, self.high)))
