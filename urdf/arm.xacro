<?xml version="1.0"?>
<!-- A Panda or an FR3 with the Franka Hand. The two share their kinematics and differ in their
     limits. The shapes stand in where no package brings the real meshes, and are only for display. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:macro name="cylinder" params="radius length xyz rpy:='0 0 0' material:=white">
    <visual>
      <origin xyz="${xyz}" rpy="${rpy}"/>
      <geometry><cylinder radius="${radius}" length="${length}"/></geometry>
      <material name="${material}"/>
    </visual>
  </xacro:macro>

  <xacro:macro name="box" params="size xyz material:=white">
    <visual>
      <origin xyz="${xyz}"/>
      <geometry><box size="${size}"/></geometry>
      <material name="${material}"/>
    </visual>
  </xacro:macro>

  <xacro:macro name="fixed" params="parent child xyz rpy:='0 0 0'">
    <joint name="${child}_joint" type="fixed">
      <parent link="${parent}"/>
      <child link="${child}"/>
      <origin xyz="${xyz}" rpy="${rpy}"/>
    </joint>
  </xacro:macro>

  <xacro:macro name="segment" params="n xyz quarter_turns limits:=^ **shapes">
    <link name="link${n}"><xacro:insert_block name="shapes"/></link>
    <joint name="joint${n}" type="revolute">
      <parent link="${'base' if n == 1 else 'link' + str(n - 1)}"/>
      <child link="link${n}"/>
      <origin xyz="${xyz}" rpy="${quarter_turns * pi / 2} 0 0"/>
      <axis xyz="0 0 1"/>
      <limit lower="${limits[n - 1][0]}" upper="${limits[n - 1][1]}" effort="${87 if n &lt; 5 else 12}" velocity="2.175"/>
    </joint>
  </xacro:macro>

  <xacro:macro name="finger" params="n side extra_length:=^">
    <link name="finger${n}"><xacro:box size="0.018 0.012 0.054" xyz="0 ${side * 0.006} 0.027" material="dark"/></link>
    <joint name="finger_joint${n}" type="prismatic">
      <parent link="hand"/>
      <child link="finger${n}"/>
      <origin xyz="0 0 ${0.0584 + extra_length}"/>
      <axis xyz="0 ${side} 0"/>
      <limit lower="0" upper="0.04" effort="70" velocity="0.05"/>
    </joint>
  </xacro:macro>

  <xacro:macro name="arm" params="robot extra_length">
    <xacro:property name="limits" value="${dict(
      panda=[(-2.8973, 2.8973), (-1.7628, 1.7628), (-2.8973, 2.8973), (-3.0718, -0.0698), (-2.8973, 2.8973), (-0.0175, 3.7525), (-2.8973, 2.8973)],
      fr3=[(-2.7437, 2.7437), (-1.7837, 1.7837), (-2.9007, 2.9007), (-3.0421, -0.1518), (-2.8065, 2.8065), (0.5445, 4.5169), (-3.0159, 3.0159)])[robot]}"/>
    <link name="base"><xacro:cylinder radius="0.08" length="0.14" xyz="0 0 0.07"/></link>
    <xacro:segment n="1" xyz="0 0 0.333" quarter_turns="0">
      <shapes><xacro:cylinder radius="0.055" length="0.19" xyz="0 0 -0.095"/></shapes>
    </xacro:segment>
    <xacro:segment n="2" xyz="0 0 0" quarter_turns="-1">
      <shapes>
        <xacro:cylinder radius="0.057" length="0.2" xyz="0 0 0" material="dark"/>
        <xacro:cylinder radius="0.055" length="0.2" xyz="0 -0.1 0" rpy="${pi / 2} 0 0"/>
      </shapes>
    </xacro:segment>
    <xacro:segment n="3" xyz="0 -0.316 0" quarter_turns="1">
      <shapes><xacro:cylinder radius="0.052" length="0.16" xyz="0.035 0 -0.06" rpy="0 0.55 0"/></shapes>
    </xacro:segment>
    <xacro:segment n="4" xyz="0.0825 0 0" quarter_turns="1">
      <shapes>
        <xacro:cylinder radius="0.054" length="0.18" xyz="0 0 0" material="dark"/>
        <xacro:cylinder radius="0.052" length="0.16" xyz="-0.045 0.065 0" rpy="${pi / 2} 0 0.55"/>
      </shapes>
    </xacro:segment>
    <xacro:segment n="5" xyz="-0.0825 0.384 0" quarter_turns="-1">
      <shapes><xacro:cylinder radius="0.045" length="0.27" xyz="0 0 -0.135"/></shapes>
    </xacro:segment>
    <xacro:segment n="6" xyz="0 0 0" quarter_turns="1">
      <shapes>
        <xacro:cylinder radius="0.047" length="0.12" xyz="0 0 0" material="dark"/>
        <xacro:box size="0.09 0.07 0.08" xyz="0.045 0 0"/>
      </shapes>
    </xacro:segment>
    <xacro:segment n="7" xyz="0.088 0 0" quarter_turns="1">
      <shapes><xacro:cylinder radius="0.043" length="0.17" xyz="0 0 0.022"/></shapes>
    </xacro:segment>

    <link name="hand"><xacro:box size="0.05 0.2 0.066" xyz="0 0 0.033"/></link>
    <xacro:fixed parent="link7" child="hand" xyz="0 0 0.107" rpy="0 0 ${-pi / 4}"/>
    <xacro:finger n="1" side="1"/>
    <xacro:finger n="2" side="-1"/>
    <!-- libfranka's O_T_EE, and robosuite's grip site. -->
    <link name="end_effector"/>
    <xacro:fixed parent="hand" child="end_effector" xyz="0 0 ${0.1034 + extra_length}"/>
    <link name="grip"/>
    <xacro:fixed parent="end_effector" child="grip" xyz="0 0 -0.0069" rpy="0 0 ${-pi / 2}"/>
  </xacro:macro>
</robot>
