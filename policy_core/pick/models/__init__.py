"""Pick's networks in torch."""
