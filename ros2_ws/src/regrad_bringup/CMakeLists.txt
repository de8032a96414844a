cmake_minimum_required(VERSION 3.20)
project(regrad_bringup NONE)

find_package(ament_cmake REQUIRED)

get_filename_component(REPOSITORY "${CMAKE_CURRENT_SOURCE_DIR}/../../.." ABSOLUTE)
install(
  DIRECTORY "${REPOSITORY}/launch" "${REPOSITORY}/src/regrad/robots/data/cells"
  DESTINATION share/${PROJECT_NAME}
)

ament_package()
