"""Bags and the log of trials."""
