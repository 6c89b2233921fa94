std_msgs/Header header
string mode     # Such as ready, running, stopped or fault.
string reason   # The code of its cause, or none.
string message  # A sentence for people.
bool holding    # Whether the fingers hold an object.
