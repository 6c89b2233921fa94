# A table for the simulated cell, in metres in the robot's base frame.
objects:
  - {shape: "box:40x60x30", at: [0.42, 0.05], yaw: 20}
  - {shape: "cylinder:45x60", at: [0.55, 0.08]}
  - {shape: fruit, at: [0.47, 0.19], seed: 1}
tray: {at: [0.52, -0.16], size: [0.3, 0.2, 0.03]}
camera: {at: [1.05, 0.35, 0.6], look_at: [0.5, 0, 0.02]}
