import cv2
import numpy as np
import pytest

from policy_core import CggtError
from policy_core.io.bags import TYPES, BagWriter, read_bag

COLOUR, DEPTH = "color/image_raw", "depth/image_raw"
RGB = np.full((16, 24, 3), (200, 90, 10), np.uint8)
MILLIMETRES = np.arange(16 * 24, dtype=np.uint16).reshape(16, 24) * 9
# As image_transport's plugins write them.
JPEG = ("rgb8; jpeg compressed bgr8", cv2.imencode(".jpg", RGB[..., ::-1])[1].tobytes())
PNG = ("16UC1; compressedDepth png", bytes(12) + cv2.imencode(".png", MILLIMETRES)[1].tobytes())


def write(path, images):
    bag, kind = BagWriter(path), "sensor_msgs/msg/CompressedImage"
    stamp = TYPES.types["builtin_interfaces/msg/Time"](7, 0)
    header = TYPES.types["std_msgs/msg/Header"](stamp, "optical")
    for second, (topic, (form, content)) in enumerate(images.items()):
        message = TYPES.types[kind](header, form, np.frombuffer(content, np.uint8))
        bag.write(f"lab/{topic}", kind, second * 10**9, TYPES.serialize_cdr(message, kind))
    bag.close()
    return path


@pytest.fixture
def bag(tmp_path):
    return write(tmp_path / "bag", {f"{COLOUR}/compressed": JPEG, f"{DEPTH}/compressedDepth": PNG})


def test_compressed_colour_and_depth_are_read_as_plain_images(bag):
    colour, depth = (record.message() for record in read_bag(bag, (COLOUR, DEPTH), [COLOUR]))
    assert (colour.encoding, colour.step, colour.header.stamp.sec) == ("rgb8", 72, 7)
    assert colour.data.reshape(RGB.shape).astype(int) == pytest.approx(RGB, abs=2)
    assert depth.encoding == "16UC1"
    assert depth.data.tobytes() == MILLIMETRES.tobytes()


def test_only_what_is_asked_for_is_read(bag):
    assert [record.topic for record in read_bag(bag, [DEPTH])] == [DEPTH]
    assert not list(read_bag(bag, ["joint_states"]))


def test_what_cannot_be_read_is_named(bag, tmp_path):
    with pytest.raises(CggtError, match="has no /joint_states"):
        next(read_bag(bag, ["joint_states"], ["joint_states"]))
    with pytest.raises(CggtError, match=r"longer than the limit of 0\.5 s"):
        next(read_bag(bag, [COLOUR], max_seconds=0.5))
    with pytest.raises(CggtError, match="not a readable ROS 2 bag"):
        next(read_bag(tmp_path / "none", [COLOUR]))
    floats = {f"{DEPTH}/compressedDepth": ("32FC1; compressedDepth png", PNG[1])}
    with pytest.raises(CggtError, match="'32FC1; compressedDepth png' that cannot be read"):
        next(read_bag(write(tmp_path / "floats", floats), [DEPTH]))
