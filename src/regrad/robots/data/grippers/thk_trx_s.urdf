<?xml version="1.0"?>
<!-- A THK TRX-S with its driver's pivots, ratio and joint names. The thumb and the fingers' middle links follow THK's
     dimensions. The body and the fingers' other links are estimates: compare them with your hand. The fingers are
     rigid here, since their tips curl only after they have passed the thumb. -->
<robot name="thk_trx_s">
  <link name="trx_s_base_link">
    <inertial><mass value="0.26"/><inertia ixx="0.0001" iyy="0.0001" izz="0.0001" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision>
      <origin xyz="0 0 0.005" rpy="0 0 0"/>
      <geometry><cylinder radius="0.032" length="0.01"/></geometry>
    </collision>
    <collision>
      <origin xyz="-0.002 0 0.04" rpy="0 0 0"/>
      <geometry><box size="0.052 0.044 0.06"/></geometry>
    </collision>
    <collision>
      <origin xyz="-0.011 0 0.082" rpy="0 0 0"/>
      <geometry><box size="0.03 0.044 0.024"/></geometry>
    </collision>
  </link>
  <link name="trx_s_fingers_link">
    <inertial><mass value="0.04"/><inertia ixx="1.6e-05" iyy="1.6e-05" izz="1.6e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision>
      <origin xyz="-0.002 -0.0145 0.0215" rpy="0 0 0"/>
      <geometry><box size="0.01 0.01 0.051"/></geometry>
    </collision>
    <collision>
      <origin xyz="0.005 -0.0145 0.056" rpy="0 0.528 0"/>
      <geometry><box size="0.01 0.01 0.0278"/></geometry>
    </collision>
    <collision>
      <origin xyz="0.0182 -0.0145 0.075" rpy="0 0.801 0"/>
      <geometry><box size="0.01 0.01 0.023"/></geometry>
    </collision>
    <collision>
      <origin xyz="-0.002 0.0145 0.0215" rpy="0 0 0"/>
      <geometry><box size="0.01 0.01 0.051"/></geometry>
    </collision>
    <collision>
      <origin xyz="0.005 0.0145 0.056" rpy="0 0.528 0"/>
      <geometry><box size="0.01 0.01 0.0278"/></geometry>
    </collision>
    <collision>
      <origin xyz="0.0182 0.0145 0.075" rpy="0 0.801 0"/>
      <geometry><box size="0.01 0.01 0.023"/></geometry>
    </collision>
  </link>
  <link name="trx_s_thumb_link">
    <inertial><mass value="0.02"/><inertia ixx="8e-06" iyy="8e-06" izz="8e-06" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision>
      <origin xyz="0 0 0" rpy="1.5707963267949 0 0"/>
      <geometry><cylinder radius="0.012" length="0.012"/></geometry>
    </collision>
    <collision>
      <origin xyz="0.027 0 -0.0055" rpy="0 1.44 0"/>
      <geometry><box size="0.006 0.012 0.0383"/></geometry>
    </collision>
    <collision>
      <origin xyz="0.059 0 0.007" rpy="0 0.951 0"/>
      <geometry><box size="0.006 0.012 0.0344"/></geometry>
    </collision>
    <collision>
      <origin xyz="0.077 0 0.0195" rpy="0 1.326 0"/>
      <geometry><box size="0.007 0.012 0.0124"/></geometry>
    </collision>
  </link>
  <joint name="indexbase_joint" type="revolute">
    <parent link="trx_s_base_link"/><child link="trx_s_fingers_link"/>
    <origin xyz="-0.013 0 0.087" rpy="0 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="0" upper="0.6" velocity="1" effort="10"/>
  </joint>
  <joint name="thumb_joint" type="revolute">
    <parent link="trx_s_base_link"/><child link="trx_s_thumb_link"/>
    <origin xyz="0.023 0 0.054" rpy="0 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-1" upper="0" velocity="1.67" effort="10"/>
    <mimic joint="indexbase_joint" multiplier="-1.6667" offset="0"/>
  </joint>
</robot>
