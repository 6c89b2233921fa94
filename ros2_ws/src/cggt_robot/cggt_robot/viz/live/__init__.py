"""The live view in a browser. Nothing here imports ROS."""
