"""The top-down Pick of the first release, whose checkpoints run in today's pipeline."""
