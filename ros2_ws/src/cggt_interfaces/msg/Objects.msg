std_msgs/Header header
Object[] objects
