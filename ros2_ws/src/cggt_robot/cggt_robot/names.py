"""Every ROS name. They are relative, so a namespace moves them all."""

CAMERA_NODE = "camera/camera"
COLOUR = f"{CAMERA_NODE}/color/image_raw"
COLOUR_INFO = f"{CAMERA_NODE}/color/camera_info"
RAW_DEPTH = f"{CAMERA_NODE}/aligned_depth_to_color/image_raw"
RAW_DEPTH_INFO = f"{CAMERA_NODE}/aligned_depth_to_color/camera_info"
CAMERA_TOPICS = (COLOUR_INFO, RAW_DEPTH_INFO, COLOUR, RAW_DEPTH)

DEPTH = "cggt/depth"
ACTION = "cggt/action"
POLICY_STATUS = "cggt/verdict"
VIEW = "cggt/view"
MASK = "cggt/mask"
MASKED = "cggt/masked"
OVERLAY = "cggt/overlay"
CONCEPTS = "cggt/concepts"
WATCHDOG = "cggt/watchdog"
WORKSPACE = "cggt/workspace"
CLOUD = "cggt/cloud"
GRASP = "cggt/grasp"
MODE = "cggt/mode"
CELL = "cggt/cell"
WRENCH = "cggt/wrench"
EE_POSE = "cggt/ee_pose"
TARGET = "cggt/target"
SIMULATED = "cggt/simulated"  # Never sent: a publisher marks its owner as part of a simulation.
CLICKED_POINT = "clicked_point"
PLACE_POINT = "cggt/place_point"
SELECTION, ANSWER, PREVIEW = "cggt/selection", "cggt/answer", "cggt/preview"
PICK, LOOK, OBJECTS, STATUS = "cggt/pick", "cggt/look", "cggt/objects", "cggt/status"
JOINT_STATES = "joint_states"
DIAGNOSTICS = "diagnostics"

START, STOP, HOME, RECOVER = "cggt/start", "cggt/stop", "cggt/home", "cggt/recover"
DISARM, GRIP, RELEASE = "cggt/disarm", "cggt/grip", "cggt/release"
PUT_BACK = "cggt/put_back"
REQUEST, REPLY = "cggt/request", "cggt/reply"
RESET_POLICY = "cggt/reset_policy"
SAVE_RECENT = "cggt/save_recent"

VIEW_PORT = 8080

BASE_FRAME = "base"
OPTICAL_FRAME = "camera_color_optical_frame"
JOINTS = (*(f"joint{number}" for number in range(1, 8)), "finger_joint1", "finger_joint2")
