"""The subcommands of `cggt-robot`."""
