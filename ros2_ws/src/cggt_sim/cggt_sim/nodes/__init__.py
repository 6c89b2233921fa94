"""The nodes that stand in for hardware."""
