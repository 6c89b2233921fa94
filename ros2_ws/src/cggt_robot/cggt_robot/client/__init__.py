"""Talks to a running graph from an ordinary, blocking program."""
