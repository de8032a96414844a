<?xml version="1.0"?>
<package format="3">
  <name>ur_dashboard_msgs</name>
  <version>0.1.0</version>
  <description>The part of ur_dashboard_msgs that regrad uses, with upstream's field layout. Built only beside the ROS wheels, which lack it.</description>
  <maintainer email="maintainers@example.invalid">The regrad maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <exec_depend>rosidl_default_runtime</exec_depend>
  <member_of_group>rosidl_interface_packages</member_of_group>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
