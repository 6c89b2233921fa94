"""A simulated cell behind the same topics as the real one, and the `cggt-demo` command."""
