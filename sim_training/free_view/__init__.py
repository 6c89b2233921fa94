"""Training and judging a task's policy whose camera may stand anywhere: `--view free`."""
