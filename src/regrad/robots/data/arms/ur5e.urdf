<?xml version="1.0"?>
<!-- A UR5e from Universal Robots' published dimensions, with the driver's frame and joint names.
     The shapes follow the convex hulls of the real links. Inertias are nominal: the simulator derives its own from the shapes. -->
<robot name="ur5e">
  <link name="base_link">
    <inertial><mass value="4.0"/><inertia ixx="0.008" iyy="0.008" izz="0.008" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision>
      <origin xyz="0 0 0.04975" rpy="0 0 0"/>
      <geometry><cylinder radius="0.0765" length="0.0995"/></geometry>
    </collision>
  </link>
  <link name="shoulder_link">
    <inertial><mass value="3.761"/><inertia ixx="0.0075" iyy="0.0075" izz="0.0075" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision>
      <origin xyz="0 0 0.004" rpy="0 0 0"/>
      <geometry><cylinder radius="0.061" length="0.136"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 -0.0375 0" rpy="1.5707963267949 0 0"/>
      <geometry><cylinder radius="0.061" length="0.075"/></geometry>
    </collision>
  </link>
  <link name="upper_arm_link">
    <inertial><mass value="8.058"/><inertia ixx="0.016" iyy="0.016" izz="0.016" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision>
      <origin xyz="0 0 0.135" rpy="0 0 0"/>
      <geometry><cylinder radius="0.0615" length="0.15"/></geometry>
    </collision>
    <collision>
      <origin xyz="-0.425 0 0.135" rpy="0 0 0"/>
      <geometry><cylinder radius="0.0615" length="0.15"/></geometry>
    </collision>
    <collision>
      <origin xyz="-0.2125 0 0.135" rpy="0 0 0"/>
      <geometry><box size="0.425 0.121 0.15"/></geometry>
    </collision>
  </link>
  <link name="forearm_link">
    <inertial><mass value="2.846"/><inertia ixx="0.0057" iyy="0.0057" izz="0.0057" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision>
      <origin xyz="0 0 0.0095" rpy="0 0 0"/>
      <geometry><cylinder radius="0.059" length="0.103"/></geometry>
    </collision>
    <collision>
      <origin xyz="-0.3922 0 0.0055" rpy="0 0 0"/>
      <geometry><cylinder radius="0.041" length="0.111"/></geometry>
    </collision>
    <collision>
      <origin xyz="-0.098 0 0.0075" rpy="0 0 0"/>
      <geometry><box size="0.196 0.114 0.107"/></geometry>
    </collision>
    <collision>
      <origin xyz="-0.294 0 0.0055" rpy="0 0 0"/>
      <geometry><box size="0.196 0.096 0.111"/></geometry>
    </collision>
  </link>
  <link name="wrist_1_link">
    <inertial><mass value="1.37"/><inertia ixx="0.0027" iyy="0.0027" izz="0.0027" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision>
      <origin xyz="0 0.0015 0" rpy="1.5707963267949 0 0"/>
      <geometry><cylinder radius="0.041" length="0.111"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0 -0.037" rpy="0 0 0"/>
      <geometry><cylinder radius="0.04" length="0.074"/></geometry>
    </collision>
  </link>
  <link name="wrist_2_link">
    <inertial><mass value="1.3"/><inertia ixx="0.0026" iyy="0.0026" izz="0.0026" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision>
      <origin xyz="0 -0.00175 0" rpy="1.5707963267949 0 0"/>
      <geometry><cylinder radius="0.041" length="0.1105"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0 -0.02325" rpy="0 0 0"/>
      <geometry><cylinder radius="0.04" length="0.0465"/></geometry>
    </collision>
  </link>
  <link name="wrist_3_link">
    <inertial><mass value="0.365"/><inertia ixx="0.00073" iyy="0.00073" izz="0.00073" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision>
      <origin xyz="0 -0.003 -0.023" rpy="0 0 0"/>
      <geometry><cylinder radius="0.0405" length="0.046"/></geometry>
    </collision>
  </link>
  <link name="tool0"/>
  <joint name="shoulder_pan_joint" type="revolute">
    <parent link="base_link"/><child link="shoulder_link"/>
    <origin xyz="0 0 0.1625" rpy="0 0 3.14159265358979"/>
    <axis xyz="0 0 1"/>
    <limit lower="-6.28318530717958" upper="6.28318530717958" velocity="3.14159265358979" effort="150"/>
  </joint>
  <joint name="shoulder_lift_joint" type="revolute">
    <parent link="shoulder_link"/><child link="upper_arm_link"/>
    <origin xyz="0 0 0" rpy="1.5707963267949 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-6.28318530717958" upper="6.28318530717958" velocity="3.14159265358979" effort="150"/>
  </joint>
  <joint name="elbow_joint" type="revolute">
    <parent link="upper_arm_link"/><child link="forearm_link"/>
    <origin xyz="-0.425 0 0" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.14159265358979" upper="3.14159265358979" velocity="3.14159265358979" effort="150"/>
  </joint>
  <joint name="wrist_1_joint" type="revolute">
    <parent link="forearm_link"/><child link="wrist_1_link"/>
    <origin xyz="-0.3922 0 0.1333" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-6.28318530717958" upper="6.28318530717958" velocity="3.14159265358979" effort="28"/>
  </joint>
  <joint name="wrist_2_joint" type="revolute">
    <parent link="wrist_1_link"/><child link="wrist_2_link"/>
    <origin xyz="0 -0.0997 0" rpy="1.5707963267949 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-6.28318530717958" upper="6.28318530717958" velocity="3.14159265358979" effort="28"/>
  </joint>
  <joint name="wrist_3_joint" type="revolute">
    <parent link="wrist_2_link"/><child link="wrist_3_link"/>
    <origin xyz="0 0.0996 0" rpy="-1.5707963267949 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-6.28318530717958" upper="6.28318530717958" velocity="3.14159265358979" effort="28"/>
  </joint>
  <joint name="wrist_3-tool0" type="fixed">
    <parent link="wrist_3_link"/><child link="tool0"/>
    <origin xyz="0 0 0" rpy="0 0 0"/>
  </joint>
  <link name="base"/>
  <joint name="base_link-base" type="fixed">
    <parent link="base_link"/><child link="base"/>
    <origin xyz="0 0 0" rpy="0 0 3.14159265358979"/>
  </joint>
  <link name="flange"/>
  <joint name="wrist_3_link-flange" type="fixed">
    <parent link="wrist_3_link"/><child link="flange"/>
    <origin xyz="0 0 0" rpy="0 -1.5707963267949 -1.5707963267949"/>
  </joint>
</robot>
