"""Pick, as a pipeline of stages: scene, segment, select, grasp, plan, execute and verify.

Everything here is in the robot's base frame. A point is either as the arm measures it or as the
camera sees it, and the two differ by the calibration offset.
"""
