"""Camera frames: their sources, filters and pairing. Nothing here imports ROS."""
