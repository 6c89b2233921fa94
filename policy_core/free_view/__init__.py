"""The free view, with which a task is run from a calibrated camera that stands anywhere."""
