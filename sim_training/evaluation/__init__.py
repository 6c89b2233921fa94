"""Judging a policy, and the page that shows what it saw and why an episode failed."""
