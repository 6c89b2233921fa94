"""The graph around a simulated cell. `ros2 launch` lists the arguments when given -s."""

from cggt_bringup.actions import describe
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return describe(
        "cggt_sim",
        __file__,
        {
            "cell": ("", "A cell file. Without one, the cell that the checkpoint was trained for"),
            "arm": ("sim", "sim for robosuite's arm, or franky for franky-sim's FR3"),
            "plant": ("franky-sim", "The franky arm's friction: also panda, 0.2nm or random"),
            "lockstep": (False, "Wait for the graph after each frame, in place of real time"),
            "spawn": (0.1, "Objects start within this many metres of the table's centre"),
            "things": ("", "For Pick: mesh files, box:WxLxH or cylinder:DxH, parted by spaces"),
            "scene": ("", "For Pick: household, packed, pile, bin, spaced, or a scene file"),
            "seed": (0, "Of the first placement"),
        },
    )
