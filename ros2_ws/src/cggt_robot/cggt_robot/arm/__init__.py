"""Driving the arm. Nothing here imports ROS or torch."""
