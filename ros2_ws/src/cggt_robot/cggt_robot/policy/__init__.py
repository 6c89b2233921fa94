"""Steps a policy on a cell's frames, live or from a bag. Nothing here imports ROS."""
