"""Checks of the camera and the policy that use no network. Nothing here imports ROS."""
