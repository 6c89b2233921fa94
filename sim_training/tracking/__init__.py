"""Trains the policies of `policy_core.tracking`."""
