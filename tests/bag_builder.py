"""Small bags of a cube on a table, as cggt and as other labs record them."""

import numpy as np

from policy_core.geometry.camera import D435I_COLOUR
from policy_core.geometry.pose import Pose
from policy_core.io.bags import TYPES, BagWriter
from policy_core.pick.terms import POINTING_DOWN
from policy_core.sensing import topics

CUBE, LENS = np.array([0.56, 0.0, 0.02]), D435I_COLOUR.resized(212, 120)
STEP_NS = 50_000_000


def new(kind, **fields):
    return TYPES.types[kind.replace("/", "/msg/")](**fields)


def picture(camera, boxes, lens=LENS):
    """Red boxes, each a middle and half its sizes, on a grey table."""
    rays = lens.rays() @ camera.rotation.T + 1e-9
    depth = table = -camera.position[2] / rays[..., 2]
    for middle, half in boxes:
        ends = (np.array([middle - half, middle + half])[:, None, None] - camera.position) / rays
        near, far = ends.min(0).max(-1), ends.max(0).min(-1)
        depth = np.where(near < far, np.minimum(near, depth), depth)
    rgb = np.where((depth < table)[..., None], (200, 40, 40), (180, 180, 180))
    return rgb.astype("u1"), np.rint(1000 * depth).astype("u2")


class Builder:
    def __init__(self, path):
        self.path, self._bag, self._received, self.step = path, BagWriter(path), 0, 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._bag.close()

    def header(self, frame="optical"):
        seconds, nanoseconds = divmod(10**9 + self.step * STEP_NS, 10**9)
        stamp = new("builtin_interfaces/Time", sec=seconds, nanosec=nanoseconds)
        return new("std_msgs/Header", stamp=stamp, frame_id=frame)

    def put(self, topic, kind, **fields):
        message, self._received = new(kind, **fields), self._received + 1
        kind = message.__msgtype__
        self._bag.write(topic, kind, self._received * 1000, TYPES.serialize_cdr(message, kind))

    def frame(self, rgb, depth, camera=topics.CAMERA_NODE, colour="image_raw", lens=LENS):
        size = {"header": self.header(), "height": lens.height, "width": lens.width}
        corner = dict.fromkeys(("x_offset", "y_offset", "height", "width", "do_rectify"), 0)
        self.put(
            f"{camera}/color/camera_info",
            "sensor_msgs/CameraInfo",
            **size,
            **{"distortion_model": "", "d": np.zeros(0), "k": lens.matrix.ravel()},
            **{"r": np.zeros(9), "p": np.zeros(12), "binning_x": 0, "binning_y": 0},
            roi=new("sensor_msgs/RegionOfInterest", **corner),
        )
        images = {
            f"color/{colour}": (rgb, "rgb8"),
            "aligned_depth_to_color/image_raw": (depth, "16UC1"),
        }
        for topic, (pixels, encoding) in images.items():
            layout = {"encoding": encoding, "is_bigendian": 0, "step": pixels[0].nbytes}
            data = pixels.ravel().view("u1")
            self.put(f"{camera}/{topic}", "sensor_msgs/Image", **size, **layout, data=data)

    def joints(self, names, values, topic=topics.JOINT_STATES):
        rest = {"position": np.array(values, float), "velocity": np.zeros(0), "effort": np.zeros(0)}
        self.put(topic, "sensor_msgs/JointState", header=self.header(""), name=list(names), **rest)

    def hand(self, position, gap):
        turn = dict(zip("xyzw", Pose(rotation=POINTING_DOWN).xyzw, strict=True))
        pose = new(
            "geometry_msgs/Pose",
            position=new("geometry_msgs/Point", **dict(zip("xyz", position, strict=True))),
            orientation=new("geometry_msgs/Quaternion", **turn),
        )
        self.put(topics.EE_POSE, "geometry_msgs/PoseStamped", header=self.header(), pose=pose)
        self.joints(topics.JOINTS, [0] * 7 + [gap / 2] * 2)

    def status(self, name, topic=topics.DIAGNOSTICS, **values):
        pairs = [new("diagnostic_msgs/KeyValue", key=k, value=str(v)) for k, v in values.items()]
        rest = {"level": 0, "message": "", "hardware_id": ""}
        status = new("diagnostic_msgs/DiagnosticStatus", name=name, values=pairs, **rest)
        self.put(topic, "diagnostic_msgs/DiagnosticArray", header=self.header(), status=[status])

    def action(self, topic, axes, device="", buttons=()):
        joy = {"axes": np.array(axes, "f4"), "buttons": np.array(buttons, "i4")}
        self.put(topic, "sensor_msgs/Joy", header=self.header(device), **joy)


def corrected_lift(path, cell, task="Lift", half=0.02):
    """Ten steps of a policy that drifts. Then a person comes down, grips the cube and lifts it."""
    with Builder(path) as bag:
        bag.put(topics.CELL, "std_msgs/String", data=cell.model_dump_json())
        bag.status("cggt_policy", task=task)
        for bag.step in range(42):
            height = np.interp(bag.step, (10, 26, 32, 41), (0.16, 0, 0, 0.09))
            hand, is_holding = np.add(CUBE, (0, 0, height)), bag.step >= 28
            housing = (np.add(hand, (0, 0, 0.06)), np.array([0.015, 0.015, 0.025]))
            bag.hand(hand, 0.04 if is_holding else 0.08)
            bag.frame(*picture(cell.camera.pose, [(hand if is_holding else CUBE, half), housing]))
            mode = "running" if bag.step < 10 else "teleoperated"
            bag.status("cggt_arm", mode=mode, holding=is_holding, device="pad")
            bag.action(topics.ACTION, [0.5, 0, 0, 0, 0, 0, -1])
            rise = -0.25 if bag.step < 26 else 0.25 * (bag.step >= 32)
            bag.action(topics.TELEOP, [0, 0, rise, 0, 0, 0, bag.step in (26, 27)], "pad", [1])
            bag.action(topics.TELEOP, [1] * 7, "a stuck button", [1])
    return path
