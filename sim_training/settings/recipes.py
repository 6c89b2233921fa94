"""The recipes. `paper` is the records' defaults, and `fast` changes them."""

from policy_core.spec import Architecture
from sim_training.settings.changes import overrides
from sim_training.settings.records import Augmentation, Collection, Update

RECIPES = ("fast", "paper")
FAST = overrides(
    Architecture(frames=1, action_history=4, depth_to_encoder=True, masker="pyramid"),
    Architecture(convolutions=((24, 4, 4), (32, 3, 2), (32, 3, 1))),
    Architecture(bottleneck=96, hidden=192, layer_norm=True),
    Update(batch=48, augmented=16, rate=7e-4, joint_step=True, averaging=0.8),
    Update(critic_input="state", discount=0.93, target_rate=0.02),
    Update(masker_rate=2e-3, masker_batch=4, masker_warmup_steps=4000),
    Update(offset_weight=1.0, saturation_weight=0.003),
    Collection(episodes_per_round=4, steps_per_update=5.0, random_steps=2000, replay_gigabytes=2.0),
    Collection(first_noise=0.6, last_noise=0.25, noise_steps=25_000, held_share=0.2),
    Augmentation(shift=2),
    steps=32_000,
)
TAUGHT = overrides(
    Architecture(keypoints=True, masker="shapes"),
    Update(batch=32, augmented=10, state_batch=64, optimiser="muon", rate=1.2e-3, cooling=0.6),
    Update(masker_batch=12, masker_optimiser="muon", masker_rate=4e-3),
    Collection(first_noise=0.2, last_noise=0.1, held_share=0),  # A teacher needs no exploration.
    Collection(clutter_share=0.75, shuffle_steps=40, early_end_share=0.6, steps_per_update=10.0),
    steps=80_000,
)
"""What any teacher changes in `fast`. The next two are laid over it."""
LEARNED = overrides(
    Architecture(masker="pyramid"),
    Update(masker_batch=4, masker_warmup_steps=2000),
    Collection(clutter_share=0.0),  # A learned teacher has never met clutter, and cannot avoid it.
    Collection(shuffle_steps=16, steps_per_update=6.0, random_steps=800, noise_steps=8000),
    steps=24_000,
)
# An actor that saw the demonstrations' own past actions would only learn to repeat them.
FROM_DEMOS = overrides(Architecture(action_history=0), Update(value_weight=0.0))
