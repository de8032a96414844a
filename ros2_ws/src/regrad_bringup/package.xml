<?xml version="1.0"?>
<package format="3">
  <name>regrad_bringup</name>
  <version>0.1.0</version>
  <description>Launch files and cell files of regrad.</description>
  <maintainer email="maintainers@example.invalid">The regrad maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>regrad_ros</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rviz2</exec_depend>
  <exec_depend>ur_robot_driver</exec_depend>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
