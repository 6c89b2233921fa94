# Metres, in the robot's base frame.
format_version: 3
robot: fr3
camera:
  position: [1.03, 0.0, 0.48]
  quaternion_xyzw: [0.636935, 0.636935, -0.307105, -0.307105]
  intrinsics:
    width: 424
    height: 240
    fx: 306.0
    fy: 306.0
    cx: 213.1
    cy: 121.4
table_height: 0.0
workspace:
  low: [0.39, -0.15, 0.0]
  high: [0.7, 0.15, 0.25]
limits:
  table_clearance: 0.019
  max_speed: 0.2
  max_descent_speed: 0.1
  landing_speed: 0.05
  landing_height: 0.08
  max_turn_speed: 1.0
  max_turn: 1.6
  yield_force: 8.0
  max_force: 25.0
  gripper_debounce: 3
dynamics:
  friction: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  reflex_force: 30.0
  grasp_force: 30.0
fingers:
  extra_length: 0.0
  opening: 0.08
