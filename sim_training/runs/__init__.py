"""A run: settings resolved into a plan, the trainer's loop, the collector and the run folder."""
