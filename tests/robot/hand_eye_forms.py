"""A camera's pose, written as other tools and labs' scripts write it."""

import io
import json

import cv2
import numpy as np
import yaml
from scipy.spatial.transform import Rotation

from policy_core.geometry.pose import Pose

OPTICAL, PROGRAM = "camera_color_optical_frame", "static_transform_publisher"
# realsense2_description's joints, from the colour optical frame back to camera_color_frame.
TO_LINK = Pose(rotation=Rotation.from_euler("xyz", (-np.pi / 2, 0, -np.pi / 2)).as_matrix().T)
TO_CAMERA_LINK = TO_LINK @ Pose(np.array([0, -0.015, 0]))


def matrix(pose, scale=1):
    return np.vstack([np.column_stack([pose.rotation, pose.position * scale]), (0, 0, 0, 1)])


def spaced(*parts):
    return " ".join(f"{number:.6g}" for number in np.concatenate(parts))


def named(names, values):
    return dict(zip(names.split(), np.ravel(values).tolist(), strict=True))


def rpy(pose):
    return Rotation.from_matrix(pose.rotation).as_euler("xyz")


def seven(pose):
    return named("x y z qx qy qz qw", [*pose.position, *pose.xyzw])


def flags(values, child=OPTICAL):
    pairs = values | {"frame-id": "fr3_link0", "child-frame-id": child}
    return [str(word) for key, value in pairs.items() for word in (f"--{key}", value)]


def saved(save, *arrays, **options):
    save(file := io.BytesIO(), *arrays, **options)
    return file.getvalue()


def opencv(suffix, **arrays):
    storage = cv2.FileStorage(suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    for name, array in arrays.items():
        storage.write(name, array)
    return storage.releaseAndGetString()


def easy_handeye(pose, child=OPTICAL, parent="panda_link0"):
    frames = {"robot_base_frame": parent, "tracking_base_frame": child}
    parameters = {"eye_on_hand": False, "robot_effector_frame": "panda_hand", **frames}
    return yaml.safe_dump({"parameters": parameters, "transformation": seven(pose)})


def ros_transform(pose):
    return {"translation": named("x y z", pose.position), "rotation": named("x y z w", pose.xyzw)}


def xml_node(pose, parent="panda_link0", child=OPTICAL):
    arguments = f"{spaced(pose.position, pose.xyzw)} {parent} {child}"
    return f'<node pkg="tf2_ros" type="{PROGRAM}" name="{child}"\n  args="{arguments}" />'


def python_launch(arguments, before=""):
    return f"{before}\nnodes = [Node(package='tf2_ros', executable='{PROGRAM}',\n{arguments})]"


WORLD = Pose.from_rotvec((0.3, -0.2, 0.8), (0, 0, 1))
BOARD = Pose.from_rotvec((0.08, 0.08, -0.08), (3, 0, 0))
K = np.array([[910.0, 0, 637], [0, 910, 360], [0, 0, 1]])
FORMS = {
    "easy1.yaml": easy_handeye,
    "easy1_link.yaml": lambda p: easy_handeye(p @ TO_CAMERA_LINK, "camera_link"),
    "easy1_depth.yaml": lambda p: easy_handeye(
        p @ Pose(np.array([0.015, 0, 0])), "camera_depth_optical_frame"
    ),
    "easy1_flat.yaml": lambda p: yaml.safe_dump(
        {"eye_on_hand": False, "robot_base_frame": "/base_link", "transformation": seven(p)}
    ),
    "easy2.calib": lambda p: yaml.safe_dump(
        {
            "parameters": {"calibration_type": "eye_on_base", "tracking_base_frame": OPTICAL},
            "transform": ros_transform(p),
        }
    ),
    "optical_called_link.yaml": lambda p: easy_handeye(p, "camera_link"),
    "link_called_optical.yaml": lambda p: easy_handeye(p @ TO_LINK),
    "easy1_inverted.yaml": lambda p: easy_handeye(p.inverse()),
    "moveit1.launch": lambda p: (
        f'<?xml version="1.0"?>\n<launch><!-- {xml_node(BOARD)} -->\n{xml_node(p)}</launch>'
    ),
    "camera_is_parent.launch": lambda p: xml_node(p.inverse(), OPTICAL, "panda_link0"),
    "through_world.launch": lambda p: (
        xml_node(WORLD, "world", "panda_link0")
        + xml_node(WORLD @ p @ TO_CAMERA_LINK, "world", "camera_link")
        + xml_node(BOARD, "panda_hand", "wrist_camera_link")
        + xml_node(BOARD, "panda_link0", "table")
    ),
    "arguments.launch.xml": lambda p: (
        f'<launch><arg name="at" default="{spaced(p.position)}"/><node exec="{PROGRAM}" '
        f'args="$(var at) {spaced(p.xyzw)} base {OPTICAL}"/></launch>'
    ),
    "moveit2.launch.py": lambda p: python_launch(
        f"arguments={flags(seven(p @ TO_CAMERA_LINK), 'camera_link')}", "raise SystemExit"
    ),
    "variables.launch.py": lambda p: python_launch(
        f"arguments=[str(x), LaunchConfiguration('y'), '{p.position[2]}', *turn, 'base', 'camera']",
        f"x = {p.position[0]}\nturn = '{spaced(p.xyzw)}'.split()\n"
        f"DeclareLaunchArgument('y', default_value='{p.position[1]}')",
    ),
    "launch.yaml": lambda p: yaml.safe_dump(
        {"launch": [{"node": {"exec": PROGRAM, "args": " ".join(flags(seven(p)))}}]}
    ),
    "ros1.sh": lambda p: (
        f"rosrun tf {PROGRAM} {spaced(p.position, rpy(p)[::-1])} /panda_link0 /{OPTICAL} 100 &"
    ),
    "positional.txt": lambda p: (
        f"# ros2 run tf2_ros {PROGRAM} 0 0 0 0 0 0 base old_camera\n"
        f"ros2 run tf2_ros {PROGRAM} {spaced(p.position, p.xyzw)} fr3_link0 {OPTICAL}  # new\n"
    ),
    "flags.sh": lambda p: (
        f"#!/bin/sh\nros2 run tf2_ros {PROGRAM} \\\n  "
        + " ".join(flags(named("x y z roll pitch yaw", [p.position, rpy(p)])))
        + " \\\n  --ros-args -r __node:=lab\n"
    ),
    "echo.yaml": lambda p: (
        yaml.safe_dump(
            {"header": {"frame_id": "base"}, "child_frame_id": OPTICAL, "tf": ros_transform(p)}
        )
        + "---\n"
    ),
    "tf_echo.txt": lambda p: (
        f"At time 0.0\n- Translation: {p.position.tolist()}\n"
        f"- Rotation: in Quaternion {p.xyzw.tolist()}\n"
        f"            in RPY (radian) {rpy(p).tolist()}\n"
    ),
    "bare.json": lambda p: json.dumps(matrix(p).tolist()),
    "among_others.json": lambda p: json.dumps(
        {
            "K": K.tolist(),
            "T_ee2board": matrix(BOARD).tolist(),
            "T_base2cam": matrix(p.inverse()).tolist(),
            "T_cam2base": matrix(p).ravel().tolist(),
        },
        separators=(",", ":"),
    ),
    "lab.yaml": lambda p: yaml.safe_dump(
        {
            "home_pose": [0, -0.78, 0, -2.35, 0, 1.57, 0.78],
            "cameras": [
                {"type": "eye_in_hand", "T": matrix(BOARD).tolist()},
                {"type": "eye_to_hand", "T": matrix(p).tolist()},
            ],
        }
    ),
    "autolab.tf": lambda p: "\n".join(["lens", "robot", *map(spaced, [p.position, *p.rotation])]),
    "by_serial.json": lambda p: json.dumps({"0481": {"X_WC": matrix(p)[:3].tolist()}}),
    "columns.yaml": lambda p: yaml.safe_dump({"O_T_C": matrix(p).T.ravel().tolist()}),
    "parts.json": lambda p: json.dumps(
        {
            "R_cam2gripper": p.rotation.tolist(),
            "t_cam2gripper": p.position[:, None].tolist(),
            "translation_rmse_mm": 4.7,
        }
    ),
    "wxyz.yaml": lambda p: yaml.safe_dump(
        {"translation_mm": (p.position * 1000).tolist(), "quat_wxyz": p.wxyz.tolist()}
    ),
    "degrees.yaml": lambda p: yaml.safe_dump(
        {"units": "cm", "xyz": (p.position * 100).tolist(), "rpy_deg": np.degrees(rpy(p)).tolist()}
    ),
    "rvec.json": lambda p: json.dumps(
        {"rvec": Pose().turn_to(p.inverse()).tolist(), "tvec": p.inverse().position.tolist()}
    ),
    "opencv.yml": lambda p: opencv(".yml", camera_matrix=K, T_base_camera=matrix(p)),
    "opencv_parts.yaml": lambda p: opencv(".yml", R=p.rotation, t=p.position, T=matrix(p)),
    "opencv.xml": lambda p: opencv(".xml", R=p.rotation, T=p.position * 1000),
    "savetxt.txt": lambda p: saved(np.savetxt, matrix(p), header="Camera 1, 4x4, 2026-03-01"),
    "inverted.txt": lambda p: saved(np.savetxt, matrix(p.inverse())),
    "millimetres.csv": lambda p: saved(np.savetxt, matrix(p, 1000), fmt="%.4f", delimiter=","),
    "commas.csv": lambda p: saved(np.savetxt, matrix(p), delimiter=";").replace(b".", b","),
    "print.txt": lambda p: f"Camera to base (4x4):\n{matrix(p)}\nerror: 0.4 mm\n",
    "repr.py": lambda p: f"import numpy as np\n\nT = np.{matrix(p).astype('f4')!r}\n",
    "printed_parts.txt": lambda p: (
        f"Rotation:\n{p.rotation}\n\nTranslation:\n{p.position[:, None]}"
    ),
    "matlab.txt": lambda p: f"T = [{'; '.join(map(spaced, matrix(p)))}];",
    "matrix.npy": lambda p: saved(np.save, matrix(p).astype("f4")),
    "parts.npz": lambda p: saved(np.savez, K=K, R=p.rotation, t=p.position),
}
