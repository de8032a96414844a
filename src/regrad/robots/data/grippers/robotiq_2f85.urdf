<?xml version="1.0"?>
<!-- A Robotiq 2F-85 from its published dimensions, with the driver's joint names. Each outer knuckle and its
     finger are one rigid link here. Inertias are nominal: the simulator derives its own from the shapes. -->
<robot name="robotiq_2f85">
  <link name="robotiq_85_base_link">
    <inertial><mass value="0.66"/><inertia ixx="0.0013" iyy="0.0013" izz="0.0013" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision>
      <origin xyz="0 0 0.021" rpy="0 0 0"/>
      <geometry><cylinder radius="0.038" length="0.048"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0 0.045" rpy="0 0 0"/>
      <geometry><box size="0.085 0.06 0.046"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0 0.079" rpy="0 0 0"/>
      <geometry><box size="0.062 0.034 0.022"/></geometry>
    </collision>
  </link>
  <link name="robotiq_85_left_knuckle_link">
    <inertial><mass value="0.056"/><inertia ixx="1.7e-05" iyy="1.7e-05" izz="1.7e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision>
      <origin xyz="0.015 0 -0.001" rpy="0 0.119 0"/>
      <geometry><box size="0.044 0.017 0.018"/></geometry>
    </collision>
    <collision>
      <origin xyz="0.0325 0 0.0197" rpy="0 0.119 0"/>
      <geometry><box size="0.021 0.028 0.059"/></geometry>
    </collision>
  </link>
  <link name="robotiq_85_left_inner_knuckle_link">
    <inertial><mass value="0.03"/><inertia ixx="9e-06" iyy="9e-06" izz="9e-06" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision>
      <origin xyz="0.0186 0 0.0217" rpy="0 0.7078 0"/>
      <geometry><box size="0.013 0.035 0.068"/></geometry>
    </collision>
  </link>
  <link name="robotiq_85_left_finger_tip_link">
    <inertial><mass value="0.043"/><inertia ixx="1.3e-05" iyy="1.3e-05" izz="1.3e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision>
      <origin xyz="-0.02076 0 0.032" rpy="0 0 0"/>
      <geometry><box size="0.009 0.023 0.038"/></geometry>
    </collision>
    <collision>
      <origin xyz="-0.0115 0 0.0205" rpy="0 -0.4 0"/>
      <geometry><box size="0.012 0.026 0.048"/></geometry>
    </collision>
    <collision>
      <origin xyz="-0.009 0 0.003" rpy="0 0 0"/>
      <geometry><box size="0.028 0.027 0.018"/></geometry>
    </collision>
  </link>
  <link name="robotiq_85_right_knuckle_link">
    <inertial><mass value="0.056"/><inertia ixx="1.7e-05" iyy="1.7e-05" izz="1.7e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision>
      <origin xyz="-0.015 0 -0.001" rpy="0 -0.119 0"/>
      <geometry><box size="0.044 0.017 0.018"/></geometry>
    </collision>
    <collision>
      <origin xyz="-0.0325 0 0.0197" rpy="0 -0.119 0"/>
      <geometry><box size="0.021 0.028 0.059"/></geometry>
    </collision>
  </link>
  <link name="robotiq_85_right_inner_knuckle_link">
    <inertial><mass value="0.03"/><inertia ixx="9e-06" iyy="9e-06" izz="9e-06" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision>
      <origin xyz="-0.0186 0 0.0217" rpy="0 -0.7078 0"/>
      <geometry><box size="0.013 0.035 0.068"/></geometry>
    </collision>
  </link>
  <link name="robotiq_85_right_finger_tip_link">
    <inertial><mass value="0.043"/><inertia ixx="1.3e-05" iyy="1.3e-05" izz="1.3e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision>
      <origin xyz="0.02076 0 0.032" rpy="0 0 0"/>
      <geometry><box size="0.009 0.023 0.038"/></geometry>
    </collision>
    <collision>
      <origin xyz="0.0115 0 0.0205" rpy="0 0.4 0"/>
      <geometry><box size="0.012 0.026 0.048"/></geometry>
    </collision>
    <collision>
      <origin xyz="0.009 0 0.003" rpy="0 0 0"/>
      <geometry><box size="0.028 0.027 0.018"/></geometry>
    </collision>
  </link>
  <joint name="robotiq_85_left_knuckle_joint" type="revolute">
    <parent link="robotiq_85_base_link"/><child link="robotiq_85_left_knuckle_link"/>
    <origin xyz="0.030601 0 0.054905" rpy="0 0 0"/>
    <axis xyz="0 -1 0"/>
    <limit lower="0" upper="0.8" velocity="1.5" effort="50"/>
  </joint>
  <joint name="robotiq_85_left_inner_knuckle_joint" type="revolute">
    <parent link="robotiq_85_base_link"/><child link="robotiq_85_left_inner_knuckle_link"/>
    <origin xyz="0.0127 0 0.06142" rpy="0 0 0"/>
    <axis xyz="0 -1 0"/>
    <limit lower="0" upper="0.8" velocity="1.5" effort="50"/>
    <mimic joint="robotiq_85_left_knuckle_joint" multiplier="1" offset="0"/>
  </joint>
  <joint name="robotiq_85_left_finger_tip_joint" type="revolute">
    <parent link="robotiq_85_left_knuckle_link"/><child link="robotiq_85_left_finger_tip_link"/>
    <origin xyz="0.037158 0 0.043422" rpy="0 0 0"/>
    <axis xyz="0 -1 0"/>
    <limit lower="-0.8" upper="0" velocity="1.5" effort="50"/>
    <mimic joint="robotiq_85_left_knuckle_joint" multiplier="-1" offset="0"/>
  </joint>
  <joint name="robotiq_85_right_knuckle_joint" type="revolute">
    <parent link="robotiq_85_base_link"/><child link="robotiq_85_right_knuckle_link"/>
    <origin xyz="-0.030601 0 0.054905" rpy="0 0 0"/>
    <axis xyz="0 -1 0"/>
    <limit lower="-0.8" upper="0" velocity="1.5" effort="50"/>
    <mimic joint="robotiq_85_left_knuckle_joint" multiplier="-1" offset="0"/>
  </joint>
  <joint name="robotiq_85_right_inner_knuckle_joint" type="revolute">
    <parent link="robotiq_85_base_link"/><child link="robotiq_85_right_inner_knuckle_link"/>
    <origin xyz="-0.0127 0 0.06142" rpy="0 0 0"/>
    <axis xyz="0 -1 0"/>
    <limit lower="-0.8" upper="0" velocity="1.5" effort="50"/>
    <mimic joint="robotiq_85_left_knuckle_joint" multiplier="-1" offset="0"/>
  </joint>
  <joint name="robotiq_85_right_finger_tip_joint" type="revolute">
    <parent link="robotiq_85_right_knuckle_link"/><child link="robotiq_85_right_finger_tip_link"/>
    <origin xyz="-0.037158 0 0.043422" rpy="0 0 0"/>
    <axis xyz="0 -1 0"/>
    <limit lower="0" upper="0.8" velocity="1.5" effort="50"/>
    <mimic joint="robotiq_85_left_knuckle_joint" multiplier="1" offset="0"/>
  </joint>
</robot>
