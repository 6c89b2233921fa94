<?xml version="1.0"?>
<package format="3">
  <name>cggt_interfaces</name>
  <version>0.2.0</version>
  <description>The action Pick, and messages for the status and the objects of a cggt cell</description>
  <maintainer email="maintainers@cggt.invalid">The cggt developers</maintainer>
  <license>MIT</license>
  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <depend>geometry_msgs</depend>
  <depend>std_msgs</depend>
  <exec_depend>rosidl_default_runtime</exec_depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
