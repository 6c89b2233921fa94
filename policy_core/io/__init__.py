"""The files that cggt reads and writes: checkpoints, the cell file, YAML, bags and trials."""
