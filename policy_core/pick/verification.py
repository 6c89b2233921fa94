"""Whether the depth bears out what the fingers report, from the grasp to the end."""

from __future__ import annotations

from policy_core.observation import Observation
from policy_core.pick.inspection import SAG, Inspection
from policy_core.pick.reasons import Doubt

_CLEAR_OF_ORIGIN = 0.06  # Metres that the hand rises before the object's old spot is checked.
_FRAMES_TO_CONFIRM = 3
_FRAMES_TO_DOUBT = 8  # The hand is still rising out of the picture in the first of them.


class Verification:
    """Each method takes one frame of its stage."""

    def __init__(self, inspection: Inspection) -> None:
        self._inspection = inspection
        self._doubt: Doubt | None = None
        self._good_frames = self._bad_frames = 0
        self._has_begun = False

    @property
    def is_confirmed(self) -> bool:
        return self._good_frames >= _FRAMES_TO_CONFIRM

    @property
    def verdict(self) -> Doubt | None:
        """The doubt, once it has lasted."""
        return self._doubt if self._bad_frames >= _FRAMES_TO_DOUBT else None

    def be_patient(self) -> None:
        self._bad_frames = 0

    def lift(self, observation: Observation, lifted: float, hang: float) -> Doubt | None:
        inspection = self._inspection
        if lifted < _CLEAR_OF_ORIGIN:
            inspection.origin.forget()
            return None
        inspection.add(inspection.origin, observation, hang)
        self._note(Doubt.NOT_LIFTED if inspection.is_left_behind(lifted - SAG) else None)
        return self.verdict

    def carry(self, observation: Observation, hang: float) -> Doubt | None:
        placement, shape = self._inspection.placement, self._inspection.shape
        assert placement is not None and shape is not None
        self._inspection.add(placement.survey, observation, hang)
        return placement.intrusion(shape)

    def set_down(self, observation: Observation) -> Doubt | None:
        """This frame's doubt, which may pass."""
        placement, shape = self._inspection.placement, self._inspection.shape
        assert placement is not None and shape is not None
        if not self._has_begun:
            placement.survey.forget()
        self._has_begun = True
        self._inspection.add(placement.survey, observation)
        self._note(placement.outcome(shape))
        return self._doubt

    def _note(self, doubt: Doubt | None) -> None:
        self._doubt = doubt
        self._good_frames = 0 if doubt else self._good_frames + 1
        self._bad_frames += bool(doubt)
