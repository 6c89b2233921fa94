# The paper's own path at sizes that two cores can train: masked RGB alone, and a critic on the
# image features with its two streams.
recipe: paper
steps: 52200
architecture:
  frames: 2
  masker: pyramid
  convolutions: [[24, 4, 4], [32, 3, 2], [32, 3, 1]]
  hidden: 192
  layer_norm: true
learning:
  batch: 48
  augmented: 12
  rate: 6e-4
  masker_rate: 2e-3
  discount: 0.93
  target_rate: 0.02
  masker_batch: 4
  masker_warmup_steps: 4000
  saturation_weight: 0.015
  offset_weight: 0.3
  joint_step: true
  averaging: 0.8
collection:
  episode_steps: 60
  episodes_per_round: 5
  steps_per_update: 5
  camera_shake: 0.004
  random_steps: 2000
  first_noise: 0.6
  last_noise: 0.3
  noise_steps: 25000
  held_share: 0.2
  replay_gigabytes: 0.6
augmentation:
  shift: 1
