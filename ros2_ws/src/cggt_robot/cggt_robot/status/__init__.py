"""What the nodes tell each other, as codes and typed records. Nothing here imports ROS."""
