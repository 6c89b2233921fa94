# The paper's comparisons on Lift, sized for a CPU.
format_version: 1
tasks: [Lift]
seeds: [0, 1]
settings:
  steps: 40000
  look: train
  spawn: 0.1
  learning: {critic_input: image, offset_weight: 0}
  collection: {episode_steps: 72, steps_per_update: 8, noise_steps: 16000}
variants:
  methods:
    methods: [cggt, drqv2, svea, sgqn, madi, maniwhere]
    settings:
      learning: {masker_batch: null}
  # Only a masker with labels can keep its masks in replay, so CGGT has a second row here.
  stored_masks:
    methods:
      [cggt, no-masking, no-contrastive, no-visual-alignment, no-spatial-alignment,
       direct-alignment, few-visual, many-visual, few-spatial, many-spatial]
  reward_alone:
    methods: [cggt, svea, madi]
    settings:
      teacher: none
      spawn: null
      learning: {masker_batch: null}
      collection: {steps_per_update: 5, noise_steps: 25000}
