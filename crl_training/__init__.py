"""Concept learning for the text games RTFM and Messenger. It imports no other cggt package."""
