# A table to clear in the live view: cggt-demo --idle --scene examples/table.yaml
objects:
  - {shape: mug, at: [0.62, 0.2], yaw: 60, seed: 3}
  - {shape: "box:40x60x30", at: [0.42, 0.06], yaw: 20}
  - {shape: "cylinder:45x60", at: [0.55, 0.06]}
  - {shape: fruit, at: [0.45, 0.19], seed: 1}
tray: {at: [0.52, -0.16], size: [0.36, 0.22, 0.03]}
camera: {at: [1.0, 0.0, 0.55], look_at: [0.5, 0, 0.06]}
