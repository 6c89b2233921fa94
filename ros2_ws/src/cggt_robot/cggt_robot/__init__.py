"""The robot side: camera, policy, watchdog and arm nodes, and the `cggt-robot` command."""
