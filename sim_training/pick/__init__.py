"""Pick's training side: its task, objects, teacher, data set, learner and evaluation."""
