"""The subcommands of `cggt`. Each imports torch and robosuite only once its input is checked."""
