"""The ROS 2 nodes. Each is a thin shell over modules that do not import ROS."""
