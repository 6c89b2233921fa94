"""Simulated cells that training never drew, which stand in for a real one."""
