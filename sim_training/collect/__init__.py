"""The rollout loop, and the sources of training episodes that use it."""
