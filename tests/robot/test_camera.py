import array
import json
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pyrealsense2 as rs
import pytest
from sensor_msgs.msg import Image

from cggt_robot.camera.realsense import CameraLostError, RealSense
from policy_core import CggtError
from policy_core.geometry.camera import D435I_COLOUR
from policy_core.sensing.depth_filter import DepthFilter, SoftwareStream
from policy_core.sensing.images import to_metres, to_rgb
from policy_core.sensing.pairing import Pairer

RNG = np.random.default_rng(0)
BRIDGE = ["/usr/bin/python3", "-I", str(Path(__file__).with_name("with_cv_bridge.py"))]


def wall(millimetres=800, noise=3):
    return RNG.normal(millimetres, noise, (240, 424)).astype(np.uint16)


def test_the_filters_smooth_fill_holes_and_keep_edges():
    depth_filter = DepthFilter(D435I_COLOUR)
    for _ in range(40):  # More frames than librealsense's pool holds.
        raw = wall()
        raw[100:140, 200:240] -= 100
        raw[50:54, 50:54] = 0
        filtered = depth_filter(raw)
    assert filtered[150:, 20:].std() < 1
    assert filtered[50:54, 50:54] == pytest.approx(800, abs=6)
    assert filtered[120, [199, 200]] == pytest.approx([800, 700], abs=6)


def test_a_things_stereo_shadow_is_filled_from_what_lies_behind():
    raw = wall(800, 0)
    raw[100:140, 200:240], raw[100:140, 194:200] = 600, 0
    assert DepthFilter(D435I_COLOUR)(raw)[120, 194:200] == pytest.approx(800, abs=3)


def test_the_temporal_filter_alone_remembers():
    depth_filter = DepthFilter(D435I_COLOUR, ["temporal"])
    depth_filter(wall(800, 0))
    assert depth_filter(wall(810, 0)).mean() == pytest.approx(804, abs=1)


def test_pairs_match_by_stamp_at_20_hz_and_skip_a_lost_frame():
    pairer, pairs = Pairer(), []
    for frame in range(30):
        stamp = frame * 33_333_334
        pairs.append(pairer.add(stamp, frame, is_depth=False))
        if frame != 3:
            pairs.append(pairer.add(stamp + 2_000_000, frame, is_depth=True))
    answered = [pair for pair in pairs if pair]
    assert len(answered) == 20
    assert answered[:4] == [(0, 0), (2, 2), (4, 4), (5, 5)]


def message(encoding, pixel_bytes, padding=0, big_endian=False):
    step = 6 * pixel_bytes + padding
    data = RNG.integers(0, 60, 4 * step).tolist()
    return {
        "encoding": encoding,
        "width": 6,
        "height": 4,
        "step": step,
        "is_bigendian": int(big_endian),
        "data": data,
    }


def as_ros(fields):
    return Image(**fields | {"data": array.array("B", fields["data"])})


def test_debians_cv_bridge_agrees_with_us_and_reads_what_we_do_not():
    colour = [message(name, len(name) - 1) for name in ("rgb8", "bgr8", "rgba8", "bgra8")]
    depth = [message("16UC1", 2), message("16UC1", 2, big_endian=True), message("32FC1", 4)]
    rare = [message("mono8", 1), message("bayer_rggb8", 1), message("yuv422", 2)]
    done = subprocess.run(
        BRIDGE, input=json.dumps([colour, depth, rare]), capture_output=True, text=True, env={}
    )
    assert done.returncode == 0, done.stderr
    their_colour, their_depth, through_ours = json.loads(done.stdout)
    assert [to_rgb(as_ros(each)).tolist() for each in colour] == their_colour
    for each, theirs, scale in zip(depth, their_depth, (0.001, 0.001, 1), strict=True):
        assert np.allclose(to_metres(as_ros(each)), np.array(theirs) * scale, atol=0)
    assert np.shape(through_ours) == (3, 4, 6, 3)
    assert np.array(through_ours[0])[..., 1].ravel().tolist() == rare[0]["data"]


@pytest.mark.skipif(np.__version__ < "2", reason="it is built for this numpy")
def test_apts_cv_bridge_is_refused_on_numpy_2_where_it_would_crash():
    program = f"""
import sys, types
sys.path.append("/usr/lib/python3/dist-packages")
from policy_core.sensing.images import to_rgb
from policy_core.errors import run_command
image = types.SimpleNamespace(**{message("yuv422", 2)} | {{"data": bytes(48)}})
sys.exit(run_command(lambda: print(to_rgb(image).shape)))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 1
    assert "install numpy 1.26" in done.stderr


def test_padding_at_the_end_of_each_row_is_skipped():
    fields = message("bgr8", 3, padding=5)
    assert to_rgb(as_ros(fields))[2, 1].tolist() == fields["data"][2 * 23 + 3 :][:3][::-1]


@pytest.mark.parametrize(
    ("read", "fields", "cause"),
    [
        (to_rgb, message("yuv422", 2), "cv_bridge"),
        (to_rgb, message("rgb8", 2), "cannot fit"),
        (to_metres, message("mono8", 1), "16UC1"),
    ],
)
def test_an_unreadable_image_names_the_cause(read, fields, cause):
    with pytest.raises(CggtError, match=cause):
        read(as_ros(fields))


class SoftwareD435:
    """A device of librealsense's own, with only 848x480 depth. It streams while `plugged`."""

    def __init__(self, context, serial, usb="3.2"):
        self.device = rs.software_device()
        self.plugged = threading.Event()
        self.ended = threading.Event()
        self.device.register_info(rs.camera_info.serial_number, serial)
        self.device.register_info(rs.camera_info.usb_type_descriptor, usb)
        self.depth = SoftwareStream(self.device, D435I_COLOUR.resized(848, 480), is_depth=True)
        self.colour = SoftwareStream(self.device, D435I_COLOUR, is_depth=False)
        self.colour.sensor.add_option(rs.option.auto_exposure_priority, rs.option_range(0, 1, 1, 1))
        same_place = rs.extrinsics()
        same_place.rotation, same_place.translation = np.eye(3).ravel().tolist(), [0, 0, 0]
        self.depth.profile.register_extrinsics_to(self.colour.profile, same_place)
        self.device.create_matcher(rs.matchers.default)
        # A context forgets a software device unless someone holds the list that announced it.
        self.held = []
        context.set_devices_changed_callback(lambda news: self.held.append(news.get_new_devices()))
        self.device.add_to(context)
        self.thread = threading.Thread(target=self.stream)

    def stream(self):
        while not self.ended.wait(0.03):
            if self.plugged.is_set():
                self.depth.push(np.full((480, 848), 700, np.uint16))
                self.colour.push(np.full((240, 424, 3), (9, 8, 7), np.uint8))


def test_a_realsense_is_found_by_serial_aligned_and_found_again():
    context = rs.context({"device-mask": 256})  # Software devices only, whatever is plugged in.
    device = SoftwareD435(context, "0042")
    with pytest.raises(CameraLostError, match=r"no RealSense has serial 7.*0042"):
        RealSense("7", context=context).read()
    camera = RealSense("0042", context=context)
    device.thread.start()
    try:
        for _ in range(2):
            device.colour.sensor.set_option(rs.option.auto_exposure_priority, 1)  # As on power-up.
            device.plugged.set()
            frame = camera.read()
            assert frame.depth_mm.shape == (240, 424)
            assert (frame.depth_mm[120, 200], *frame.rgb[0, 0]) == (700, 9, 8, 7)
            assert frame.intrinsics.matrix == pytest.approx(D435I_COLOUR.matrix)
            assert device.colour.sensor.get_option(rs.option.auto_exposure_priority) == 0
            device.plugged.clear()
            with pytest.raises(CameraLostError):
                for _ in range(10):
                    camera.read()
    finally:
        device.ended.set()
        device.thread.join()


def test_a_camera_on_usb_2_is_refused_with_the_cause():
    context = rs.context({"device-mask": 256})
    device = SoftwareD435(context, "0043", usb="2.1")
    with pytest.raises(CameraLostError, match=r"on USB 2\.1.*USB 3 port"):
        RealSense(device.device.get_info(rs.camera_info.serial_number), context=context).read()
