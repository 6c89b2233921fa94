<?xml version="1.0"?>
<package format="3">
  <name>cggt_sim</name>
  <version>0.2.0</version>
  <description>A simulated cell behind a real cell's topics</description>
  <maintainer email="maintainers@cggt.invalid">The cggt developers</maintainer>
  <license>MIT</license>
  <exec_depend>cggt_robot</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
