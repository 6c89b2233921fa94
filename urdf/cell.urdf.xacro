<?xml version="1.0"?>
<!-- The arm, the table and the calibrated camera. The launch files fill the arguments in from the
     cell file. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro" name="cggt_cell">
  <xacro:arg name="robot" default="fr3"/>
  <xacro:arg name="extra_length" default="0"/>
  <xacro:arg name="table_height" default="0"/>
  <xacro:arg name="camera_xyz" default="1.03 0 0.48"/>
  <xacro:arg name="camera_rpy" default="-2.243 0 1.571"/>
  <xacro:include filename="arm.xacro"/>

  <material name="white"><color rgba="0.95 0.95 0.95 1"/></material>
  <material name="dark"><color rgba="0.2 0.2 0.22 1"/></material>
  <material name="wood"><color rgba="0.75 0.65 0.5 1"/></material>

  <xacro:arm robot="$(arg robot)" extra_length="$(arg extra_length)"/>

  <link name="table"><xacro:box size="0.8 0.8 0.03" xyz="0 0 -0.015" material="wood"/></link>
  <xacro:fixed parent="base" child="table" xyz="0.56 0 $(arg table_height)"/>

  <link name="camera_color_optical_frame">
    <xacro:box size="0.09 0.025 0.025" xyz="0.0325 0 -0.0083" material="dark"/>
  </link>
  <xacro:fixed parent="base" child="camera_color_optical_frame" xyz="$(arg camera_xyz)" rpy="$(arg camera_rpy)"/>
</robot>
