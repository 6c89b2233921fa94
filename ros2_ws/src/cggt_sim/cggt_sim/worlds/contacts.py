"""Contact forces in a MuJoCo model."""

import mujoco
import numpy as np


def table_force(model: mujoco.MjModel, data: mujoco.MjData, table_geom: int) -> float:
    """The normal force on the table: the objects' weight, and whatever the arm adds."""
    wrench, total = np.zeros(6), 0.0
    for index in np.flatnonzero((data.contact.geom == table_geom).any(1)):
        mujoco.mj_contactForce(model, data, int(index), wrench)
        total += wrench[0]
    return float(total)
