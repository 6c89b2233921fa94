"""Scripts that act on the simulator's state. They label training data, and are never evaluated in
a policy's place. None keeps a memory, so each can label any state that a student reaches."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from sim_training.teachers.bins import pick_place
from sim_training.teachers.cubes import lift, stack
from sim_training.teachers.door import open_door
from sim_training.teachers.nuts import assemble_nut
from sim_training.teachers.two_arms import lift_pot, peg_in_hole

if TYPE_CHECKING:
    from sim_training.simulator.scene import Scene

Teacher = Callable[["Scene"], np.ndarray]
"""From a scene to robosuite's whole action."""

TEACHERS: dict[str, Teacher] = {
    "Lift": lift,
    "Door": open_door,
    "TwoArmPegInHole": peg_in_hole,
    "Stack": stack,
    **{f"NutAssembly{shape}": assemble_nut for shape in ("Round", "Square")},
    **{f"PickPlace{item}": pick_place for item in ("Can", "Bread", "Cereal", "Milk")},
    "TwoArmLift": lift_pot,
}
