"""Pick's parts of a policy: its view, its networks, and what it remembers between frames."""
