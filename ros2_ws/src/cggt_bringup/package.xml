<?xml version="1.0"?>
<package format="3">
  <name>cggt_bringup</name>
  <version>0.2.0</version>
  <description>Launch files, URDF, calibration and RViz config of cggt</description>
  <maintainer email="maintainers@cggt.invalid">The cggt developers</maintainer>
  <license>MIT</license>
  <exec_depend>cggt_robot</exec_depend>
  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>robot_state_publisher</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rviz2</exec_depend>
  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
