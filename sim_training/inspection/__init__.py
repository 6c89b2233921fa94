"""The page that shows what a policy saw, and why an episode failed."""
