"""A task's scene in robosuite, and the fast controller and renderer."""
