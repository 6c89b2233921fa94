"""Trains the top-down Pick of the first release, whose stored runs still resume."""
