"""Measuring a cell. Nothing here imports ROS."""
