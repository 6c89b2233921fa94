"""Every ROS name. They are relative, so a namespace moves them all."""

# ruff: noqa: F401
from policy_core.sensing.topics import (
    ACTION,
    CAMERA_NODE,
    CELL,
    CLICKED_POINT,
    COLOUR,
    COLOUR_INFO,
    CONCEPTS,
    DIAGNOSTICS,
    EE_POSE,
    JOINT_STATES,
    JOINTS,
    MASK,
    PLACE_POINT,
    POLICY_STATUS,
    RAW_DEPTH,
    RAW_DEPTH_INFO,
    SELECTION,
    TARGET,
    TELEOP,
    VIEW,
    WRENCH,
)

CAMERA_TOPICS = (COLOUR_INFO, RAW_DEPTH_INFO, COLOUR, RAW_DEPTH)

DEPTH = "cggt/depth"
MASKED = "cggt/masked"
OVERLAY = "cggt/overlay"
WATCHDOG = "cggt/watchdog"
WORKSPACE = "cggt/workspace"
CLOUD = "cggt/cloud"
GRASP = "cggt/grasp"
MODE = "cggt/mode"
SIMULATED = "cggt/simulated"  # Never sent: a publisher marks its owner as part of a simulation.
ANSWER, PREVIEW = "cggt/answer", "cggt/preview"
PICK, LOOK, OBJECTS, STATUS = "cggt/pick", "cggt/look", "cggt/objects", "cggt/status"

START, STOP, HOME, RECOVER = "cggt/start", "cggt/stop", "cggt/home", "cggt/recover"
DISARM, GRIP, RELEASE = "cggt/disarm", "cggt/grip", "cggt/release"
PUT_BACK = "cggt/put_back"
REQUEST, REPLY = "cggt/request", "cggt/reply"
RESET_POLICY = "cggt/reset_policy"
SAVE_RECENT = "cggt/save_recent"

VIEW_PORT = 8080

BASE_FRAME = "base"
OPTICAL_FRAME = "camera_color_optical_frame"
