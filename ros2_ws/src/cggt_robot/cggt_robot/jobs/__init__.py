"""Whole jobs for Pick: one pick, putting back, and clearing a table. Nothing here imports ROS."""
