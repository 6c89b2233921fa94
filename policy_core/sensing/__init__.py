"""From ROS messages, live or in a bag, to the frames and states that a policy is given."""
