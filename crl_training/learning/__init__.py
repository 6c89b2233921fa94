"""One batched PPO, for every model and game."""
