objects:
  - {shape: "box:60x60x30", at: [0.55, -0.12]}
  - {shape: "box:50x50x30", at: [0.45, 0.05], yaw: 30}
  - {shape: "box:40x40x30", at: [0.57, 0.15]}
camera: {at: [1.05, 0.35, 0.6], look_at: [0.5, 0, 0.02]}
