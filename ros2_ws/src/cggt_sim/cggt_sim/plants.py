"""The arms that franky-sim can stand for. The controller is never told which one it has."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from policy_core.errors import choose

DEFAULT_PLANT = "franky-sim"
# As Franka gives them for an FR3. The robot's torque loop hides some part of them.
_WHOLE_ROTORS = (0.606, 0.606, 0.462, 0.462, 0.206, 0.206, 0.206)
_LIGHT_ROTORS = (0.1,) * 4 + (0.04,) * 3
_MOST_PAYLOAD = 0.3
_MOST_BIAS = 5.0  # Newtons. Users report 1.4 to 4.


@dataclass(frozen=True)
class Plant:
    friction: tuple[float, ...]
    """Newton metres at each joint, after the robot's own compensation."""
    rotor_inertia: tuple[float, ...]
    payload: float = 0.0
    """Kilograms on the hand that Desk was not told of."""
    force_bias: tuple[float, ...] = (1.0, -1.0, -1.0)
    """Newtons that the robot's estimate of external force reads when there is none."""


_NAMED = {
    DEFAULT_PLANT: Plant((1.137,) * 4 + (0.763, 0.44, 0.248), (0.195,) * 4 + (0.074,) * 3),
    "panda": Plant((0.27, 0.44, 0.32, 0.64, 0.42, 0.15, 0.28), _WHOLE_ROTORS),  # Gaz et al. 2019
    "0.2nm": Plant((0.2,) * 7, _LIGHT_ROTORS),  # franka_description's friction
}
PLANTS = (*_NAMED, "random")


def find_plant(name: str, seed: int = 0) -> Plant:
    """`random` draws each joint between the least and the most of the named plants, and a
    direction for the largest bias."""
    name = choose("plant", name, PLANTS)
    if name in _NAMED:
        return _NAMED[name]
    rng = np.random.default_rng(seed)
    named = np.array([(plant.friction, plant.rotor_inertia) for plant in _NAMED.values()])
    friction, rotor_inertia = rng.uniform(named.min(0), named.max(0)).tolist()
    payload, direction = rng.uniform(0, _MOST_PAYLOAD), rng.normal(size=3)
    bias = direction * _MOST_BIAS / np.linalg.norm(direction)
    return Plant(tuple(friction), tuple(rotor_inertia), payload, tuple(bias.tolist()))
