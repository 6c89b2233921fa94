"""Runs a task from a camera that stands anywhere, by finding and following its objects."""
