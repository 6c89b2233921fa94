"""Turns a graph's description into `ros2 launch` actions."""
