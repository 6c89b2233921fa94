"""Which nodes run, and with which parameters. Nothing here imports ROS."""
