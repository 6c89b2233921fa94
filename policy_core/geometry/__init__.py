"""Poses, cameras, point clouds, the Franka's kinematics and the one model of its hand."""
