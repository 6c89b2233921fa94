"""Turns a graph into `ros2 launch` actions.

`ros2` runs the system's Python whatever environment is active, so this package and the launch
files import only the standard library and what ROS brings.
"""
