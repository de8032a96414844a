<?xml version="1.0"?>
<!-- A FANUC M-10iA from its published dimensions, with ROS-Industrial's frame and joint names. The shapes follow the
     convex hulls of the real links. FANUC publishes no efforts or link masses, so these are nominal. -->
<robot name="fanuc_m10ia">
  <link name="base_link">
    <inertial><mass value="35"/><inertia ixx="0.35" iyy="0.35" izz="0.35" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision>
      <origin xyz="0.0005 0.0015 0.139" rpy="0 0 0"/>
      <geometry><box size="0.285 0.283 0.278"/></geometry>
    </collision>
  </link>
  <link name="link_1">
    <inertial><mass value="40"/><inertia ixx="0.4" iyy="0.4" izz="0.4" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision>
      <origin xyz="0 0 -0.059" rpy="0 0 0"/>
      <geometry><cylinder radius="0.138" length="0.226"/></geometry>
    </collision>
    <collision>
      <origin xyz="-0.112 -0.028 -0.132" rpy="0 0 0"/>
      <geometry><box size="0.056 0.176 0.08"/></geometry>
    </collision>
    <collision>
      <origin xyz="0.0125 0.019 -0.036" rpy="0 0 0"/>
      <geometry><box size="0.195 0.302 0.272"/></geometry>
    </collision>
    <collision>
      <origin xyz="0.105 0.0375 -0.039" rpy="0 0 0"/>
      <geometry><box size="0.13 0.285 0.266"/></geometry>
    </collision>
    <collision>
      <origin xyz="0.1965 0.054 -0.027" rpy="0 0 0"/>
      <geometry><box size="0.063 0.252 0.226"/></geometry>
    </collision>
  </link>
  <link name="link_2">
    <inertial><mass value="25"/><inertia ixx="0.25" iyy="0.25" izz="0.25" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision>
      <origin xyz="0 -0.107 0" rpy="1.5707963267949 0 0"/>
      <geometry><cylinder radius="0.082" length="0.134"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 -0.127 0.1465" rpy="0 0 0"/>
      <geometry><box size="0.16 0.17 0.293"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 -0.1375 0.4465" rpy="0 0 0"/>
      <geometry><box size="0.152 0.177 0.307"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 -0.138 0.6" rpy="1.5707963267949 0 0"/>
      <geometry><cylinder radius="0.07" length="0.16"/></geometry>
    </collision>
  </link>
  <link name="link_3">
    <inertial><mass value="18"/><inertia ixx="0.18" iyy="0.18" izz="0.18" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision>
      <origin xyz="0.048 0.009 -0.001" rpy="0 0 0"/>
      <geometry><box size="0.224 0.228 0.114"/></geometry>
    </collision>
    <collision>
      <origin xyz="0.0695 -0.0045 0.1115" rpy="0 0 0"/>
      <geometry><box size="0.229 0.245 0.123"/></geometry>
    </collision>
    <collision>
      <origin xyz="0.098 -0.001 0.2305" rpy="0 0 0"/>
      <geometry><box size="0.172 0.202 0.115"/></geometry>
    </collision>
  </link>
  <link name="link_4">
    <inertial><mass value="8"/><inertia ixx="0.08" iyy="0.08" izz="0.08" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision>
      <origin xyz="0.29 -0.031 0" rpy="0 0 0"/>
      <geometry><box size="0.22 0.154 0.1"/></geometry>
    </collision>
    <collision>
      <origin xyz="0.47 -0.04 0" rpy="0 0 0"/>
      <geometry><box size="0.14 0.136 0.1"/></geometry>
    </collision>
    <collision>
      <origin xyz="0.58 -0.054 0" rpy="0 0 0"/>
      <geometry><box size="0.08 0.108 0.1"/></geometry>
    </collision>
    <collision>
      <origin xyz="0.64 -0.064 0" rpy="1.5707963267949 0 0"/>
      <geometry><cylinder radius="0.052" length="0.086"/></geometry>
    </collision>
  </link>
  <link name="link_5">
    <inertial><mass value="2"/><inertia ixx="0.02" iyy="0.02" izz="0.02" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision>
      <origin xyz="0 -0.022 0" rpy="1.5707963267949 0 0"/>
      <geometry><cylinder radius="0.052" length="0.068"/></geometry>
    </collision>
    <collision>
      <origin xyz="0.047 -0.004 0" rpy="0 1.5707963267949 0"/>
      <geometry><cylinder radius="0.051" length="0.088"/></geometry>
    </collision>
    <collision>
      <origin xyz="0.03 -0.0225 0" rpy="0 0 0"/>
      <geometry><box size="0.06 0.065 0.096"/></geometry>
    </collision>
  </link>
  <link name="link_6">
    <inertial><mass value="0.4"/><inertia ixx="0.00016" iyy="0.00016" izz="0.00016" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision>
      <origin xyz="-0.0065 0 0" rpy="0 1.5707963267949 0"/>
      <geometry><cylinder radius="0.031" length="0.013"/></geometry>
    </collision>
  </link>
  <link name="tool0"/>
  <joint name="joint_1" type="revolute">
    <parent link="base_link"/><child link="link_1"/>
    <origin xyz="0 0 0.45" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.14" upper="3.14" velocity="3.67" effort="1200"/>
  </joint>
  <joint name="joint_2" type="revolute">
    <parent link="link_1"/><child link="link_2"/>
    <origin xyz="0.15 0 0" rpy="0 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-1.57" upper="2.79" velocity="3.32" effort="1500"/>
  </joint>
  <joint name="joint_3" type="revolute">
    <parent link="link_2"/><child link="link_3"/>
    <origin xyz="0 0 0.6" rpy="0 0 0"/>
    <axis xyz="0 -1 0"/>
    <limit lower="-3.14" upper="4.61" velocity="3.67" effort="700"/>
  </joint>
  <joint name="joint_4" type="revolute">
    <parent link="link_3"/><child link="link_4"/>
    <origin xyz="0 0 0.2" rpy="0 0 0"/>
    <axis xyz="-1 0 0"/>
    <limit lower="-3.31" upper="3.31" velocity="6.98" effort="80"/>
  </joint>
  <joint name="joint_5" type="revolute">
    <parent link="link_4"/><child link="link_5"/>
    <origin xyz="0.64 0 0" rpy="0 0 0"/>
    <axis xyz="0 -1 0"/>
    <limit lower="-3.31" upper="3.31" velocity="6.98" effort="80"/>
  </joint>
  <joint name="joint_6" type="revolute">
    <parent link="link_5"/><child link="link_6"/>
    <origin xyz="0.1 0 0" rpy="0 0 0"/>
    <axis xyz="-1 0 0"/>
    <limit lower="-6.28" upper="6.28" velocity="10.47" effort="40"/>
  </joint>
  <joint name="link_6-tool0" type="fixed">
    <parent link="link_6"/><child link="tool0"/>
    <origin xyz="0 0 0" rpy="3.1415926535898 -1.5707963267949 0"/>
  </joint>
  <link name="base"/>
  <joint name="base_link-base" type="fixed">
    <parent link="base_link"/><child link="base"/>
    <origin xyz="0 0 0.45" rpy="0 0 0"/>
  </joint>
  <link name="flange"/>
  <joint name="link_6-flange" type="fixed">
    <parent link="link_6"/><child link="flange"/>
    <origin xyz="0 0 0" rpy="0 0 0"/>
  </joint>
</robot>
