"""The baselines that add losses of their own to the backbone."""
