"""ROS names that exist only in simulation."""

STATE = "cggt/sim/state"
COMMAND = "cggt/sim/command"
FAULT = "cggt/sim/fault"
PLACE = "cggt/sim/place"
CLOCK = "/clock"  # ROS fixes this one.

FAULTS = (
    "none",
    "frozen_camera",
    "dead_camera",
    "covered_lens",
    "shifted_camera",
    "push",
    "load",
    "reflex",
    "link_loss",
    "user_stop",
    "guiding",
    "hand_refuses",
    "unhomed_hand",
)
