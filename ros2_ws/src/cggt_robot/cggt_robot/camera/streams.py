"""What a RealSense is asked to stream, whether pyrealsense2 or realsense-ros opens it."""

FRAMES_PER_SECOND = 30
DEPTH_SIZE = (848, 480)
"""A D435's stereo match is least noisy at this size. Aligning scales it to the colour image's."""


def colour_size(sharp: bool) -> tuple[int, int]:
    """`sharp` is for calibration, in which a board's markers must be read."""
    return (1280, 720) if sharp else (424, 240)
