"""robosuite's staged reward for a nut, mended where it misleads a learner."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from sim_training.simulator.scene import Scene

_GRASPED, _LIFTED = 0.35, 0.5  # robosuite's.
_FULL_LIFT = 0.2  # Metres over the table, from which robosuite pays the same at any height.
_RISING_METRES, _FADING_METRES = 0.12, 0.25
_SQUARELY = 0.7  # The cosine between a contact's normal and the fingers' travel.


def nut_reward(scene: Scene) -> float:
    """robosuite's pays for pads that only rest on the ring, hardly at all for the first 10 cm of
    a lift, and in full for a nut so high that it would bounce off its peg. This one does not."""
    robosuite = scene.env
    nut = robosuite.nuts[robosuite.nut_id]
    height = scene.data.body(nut.root_body).xpos[2] - robosuite.table_offset[2]
    reach, grasp, lift, hover = _stages_of_own_nut(robosuite)
    carried = hover - lift
    if grasp and _is_pinched(scene, nut):
        carried += _GRASPED + (_LIFTED - _GRASPED) * np.tanh(height / _RISING_METRES)
    staged = max(reach, carried) * np.exp(-max(height - _FULL_LIFT, 0) / _FADING_METRES)
    return float(robosuite.objects_on_pegs[robosuite.nut_id] + staged)


def _stages_of_own_nut(robosuite: Any) -> tuple[float, ...]:
    """robosuite drops the unused nut from 10 m, and pays for its height as if it had been lifted.
    It leaves out a nut that is on its peg, so for a moment that one is said to be."""
    on_pegs = robosuite.objects_on_pegs
    robosuite.objects_on_pegs = np.where(np.arange(len(on_pegs)) == robosuite.nut_id, on_pegs, 1)
    staged, robosuite.objects_on_pegs = robosuite.staged_rewards(), on_pegs
    return staged


def _is_pinched(scene: Scene, nut: Any) -> bool:
    """Each finger pushes the nut towards the other."""
    model, contacts, grip = scene.model, scene.data.contact, scene.grip_pose()
    bodies = model.geom_bodyid[contacts.geom]
    is_nut = bodies == model.body(nut.root_body).id
    is_hand = np.isin(bodies, scene.arms[0].bodies)
    # MuJoCo's normal points from a contact's first geom to its second.
    onto_nut = (is_hand[:, 0] & is_nut[:, 1]).astype(int) - (is_nut[:, 0] & is_hand[:, 1])
    pushes = onto_nut * (contacts.frame[:, :3] @ grip.rotation[:, 0])
    inwards = pushes * ((contacts.pos - grip.position) @ grip.rotation[:, 0]) < 0
    return bool((pushes[inwards] > _SQUARELY).any() and (pushes[inwards] < -_SQUARELY).any())
