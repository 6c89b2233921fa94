# Algorithm 1 at sizes that one core can train: masked RGB alone, a critic on the image features,
# four steps, masks made in each update, and Gaussian noise. See docs/results/lift.md.
recipe: paper
steps: 96120
concepts:
  fingers: true
architecture:
  frames: 1
  action_repeat: 3
  masker: pyramid
  convolutions: [[16, 4, 4], [32, 3, 2], [32, 3, 2]]
  embedding: 64
  hidden: 128
  layer_norm: true
learning:
  batch: 32
  augmented: 6
  optimiser: muon
  rate: 1.5e-3
  actor_rate: 1.5e-4
  masker_rate: 2e-3
  cooling: 0.35
  discount: 0.88
  return_steps: 2
  target_rate: 0.03
  spatial_weight: 3
collection:
  episode_steps: 60
  episodes_per_round: 6
  steps_per_update: 6
  random_steps: 2000
  # The fingers obey their action's sign. Noise well under 1 never opens ones that are kept shut.
  first_noise: 1.3
  last_noise: 0.45
  noise_steps: 84000
  camera_shake: 0.002
  # Short, so as to forget the first episodes, in which the hand leaves the view.
  replay_gigabytes: 0.3
augmentation:
  shift: 1
