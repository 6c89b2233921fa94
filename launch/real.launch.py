"""The graph on a real cell. `ros2 launch` lists the arguments when given -s."""

from cggt_bringup.actions import describe
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return describe(
        "cggt_robot",
        __file__,
        {
            "robot_ip": ("", "Required: the address of the Franka's control unit"),
            "cell": ("cell.yaml", "The file that `cggt-robot calibrate` wrote"),
            "camera": ("pyrealsense2", "pyrealsense2 (our node), realsense-ros, bag, or external"),
            "serial": ("", "The camera's serial number, if there are several"),
            "bag": ("", "With camera:=bag, the recording to play"),
            "dry_run": (False, "Do everything but move"),
            "calibrating": (False, "Only the camera, at 1280x720, and an arm that cannot move"),
            "realtime": (True, "Insist on a real-time kernel. Turn it off only for franky-sim"),
        },
    )
