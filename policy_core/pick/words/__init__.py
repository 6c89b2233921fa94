"""Finds the object that words name."""
