"""The grasp stage: poses of the hand are proposed all over an object, and then scored."""
