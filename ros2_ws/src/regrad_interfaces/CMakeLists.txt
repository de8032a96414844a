cmake_minimum_required(VERSION 3.20)
project(regrad_interfaces)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)
find_package(trajectory_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/Grasp.msg
  msg/Outcome.msg
  msg/Relation.msg
  msg/SceneObject.msg
  msg/Scene.msg
  msg/Step.msg
  srv/Perceive.srv
  action/Retrieve.action
  action/Clear.action
  DEPENDENCIES builtin_interfaces geometry_msgs sensor_msgs std_msgs trajectory_msgs
)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
