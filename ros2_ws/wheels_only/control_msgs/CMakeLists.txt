cmake_minimum_required(VERSION 3.20)
project(control_msgs)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)
find_package(trajectory_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/GripperCommand.msg
  msg/JointTolerance.msg
  msg/JointComponentTolerance.msg
  action/GripperCommand.action
  action/FollowJointTrajectory.action
  action/ParallelGripperCommand.action
  DEPENDENCIES builtin_interfaces sensor_msgs std_msgs trajectory_msgs
)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
