"""The plan stage: whether the grasp and the place can be carried out, before the arm moves."""
