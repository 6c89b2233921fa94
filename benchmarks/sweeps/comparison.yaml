# The paper's comparisons from reward alone, with critics on images, sized for a CPU.
format_version: 2
tasks: [Lift]
methods: [cggt, svea, sgqn, madi, maniwhere]
seeds: [2, 3, 4]
settings:
  steps: 57600
  teacher: none
  look: train
  architecture:
    action_repeat: 3
    convolutions: [[16, 4, 4], [32, 3, 2], [32, 3, 2]]
    embedding: 64
    bottleneck: 50
    hidden: 128
  learning:
    critic_input: image
    offset_weight: 0
    batch: 32
    augmented: 8
    optimiser: muon
    rate: 1.5e-3
    actor_rate: 4e-4
    contrastive_rate: 1.5e-4
    auxiliary_rate: 1.5e-3
    masker_batch: 2
    masker_warmup_steps: 6000
    cooling: 0.3
    discount: 0.9
    return_steps: 3
    target_rate: 0.03
    saturation_weight: 0.01
    averaging: 0.7
    decoder_widths: [4, 8, 4]
  collection:
    episode_steps: 90
    steps_per_update: 6
    last_noise: 0.3
    noise_steps: 48000
    held_share: 0.25
    camera_shake: 0.002
    # Short, so that the first lifts are not lost among the episodes before them.
    replay_gigabytes: 0.3
  augmentation:
    shift: 1
evaluation: {looks: [train, easy, medium, hard]}
variants:
  lift:
    methods:
      [cggt, svea, sgqn, madi, maniwhere, no-masking, no-contrastive, no-visual-alignment,
       no-spatial-alignment, direct-alignment, few-visual, many-visual, few-spatial, many-spatial]
  door:
    tasks: [Door]
