uint32 id
geometry_msgs/Point position  # Of its middle.
geometry_msgs/Vector3 size    # The width, length and height of what shows.
geometry_msgs/Point point     # On its surface. As a target, it selects this object.
bool pickable
string reason                 # The code for why it is not.
