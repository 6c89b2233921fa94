"""robosuite tasks, the fast simulator, the learner and evaluation: the `cggt` command."""
