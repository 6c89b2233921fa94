"""The methods that `--recordings` chooses: a task's own, with this ending."""

from sim_training.recordings import pick_method, task_method

ALL = (task_method.METHOD, pick_method.METHOD)
