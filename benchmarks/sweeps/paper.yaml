# The paper's Tables II to IV, and DrQ-v2. Try --dry-run first.
format_version: 1
recipe: paper
tasks:
  [Lift, Door, TwoArmPegInHole, Stack, NutAssemblyRound, NutAssemblySquare,
   PickPlaceCan, PickPlaceBread, PickPlaceCereal, PickPlaceMilk, TwoArmLift]
methods:
  [cggt, drqv2, svea, sgqn, madi, maniwhere,
   no-masking, no-contrastive, no-visual-alignment, no-spatial-alignment, direct-alignment,
   few-visual, many-visual, few-spatial, many-spatial]
seeds: [0, 1, 2]
evaluation:
  looks: [train, easy, medium, hard]
  episodes: 100
resources: {cpus: 2, gpus: 1}
