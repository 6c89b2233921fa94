# The paper's comparisons on Lift, sized for a CPU.
format_version: 1
tasks: [Lift]
seeds: [0, 1]
settings:
  steps: 40000
  look: train
  spawn: 0.1
  architecture: {keypoints: false, masker: pyramid}
  learning:
    {critic_input: image, offset_weight: 0, batch: 48, augmented: 16, rate: 7e-4,
     optimiser: adam, cooling: 0, masker_optimiser: adam, masker_batch: 4}
  collection:
    {episode_steps: 72, steps_per_update: 8, noise_steps: 16000, clutter_share: 0, shuffle_steps: 0,
     early_end_share: 0}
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
