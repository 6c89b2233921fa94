"""ROS names that exist only in simulation."""

STATE = "cggt/sim/state"
COMMAND = "cggt/sim/command"
FAULT = "cggt/sim/fault"
PLACE = "cggt/sim/place"
OBJECTS = "cggt/sim/objects"
MOVE_CAMERA = "cggt/sim/move_camera"
CLOCK = "/clock"  # ROS fixes this one.

FRANKY_FAULTS = ("reflex", "user_stop", "guiding", "singularity", "hand_refuses", "unhomed_hand")
FAULTS = (
    "none",
    "frozen_camera",
    "dead_camera",
    "covered_lens",
    "shifted_camera",
    "push",
    "load",
    "link_loss",
    *FRANKY_FAULTS,
)
