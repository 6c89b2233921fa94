"""The plan stage: the grasp, the path and the place are checked together, before any motion."""
