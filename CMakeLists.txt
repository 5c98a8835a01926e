cmake_minimum_required(VERSION 3.16)
project(plangan_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  action/ReachGoal.action
  action/RepeatTask.action
  msg/Command.msg
  msg/Observation.msg
  msg/Safety.msg
  srv/Reset.srv
  DEPENDENCIES geometry_msgs std_msgs
)

include(scripts/numpy_includes.cmake)

ament_python_install_package(plangan_core)
# rosidl already installs a Python package named plangan_ros, so the nodes are added to that one.
install(DIRECTORY plangan_ros/ DESTINATION ${PYTHON_INSTALL_DIR}/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)

# Each executable is a small script that finds the right Python, so that nothing has to be activated.
function(add_python_script name ARGUMENTS)
  configure_file(scripts/python.sh.in scripts/${name} @ONLY)
endfunction()

foreach(node calibrate planner_server repetition_executor robot_bridge sim_bridge)
  add_python_script(${node} "-m plangan_ros.main ${node}")
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/scripts/${node} DESTINATION lib/${PROJECT_NAME})
endforeach()
add_python_script(explore "-m plangan_ros.explore")
install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/scripts/explore DESTINATION lib/${PROJECT_NAME})

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  # The ROS suite runs an arm in real time, so the others, which run beside it, give way.
  add_python_script(ros_python "")
  set(PREFIX "nice -n 13")  # it has twice the work of the next, and they should end together
  add_python_script(core_python "")
  set(PREFIX "nice -n 19")
  add_python_script(methods_python "")
  function(add_suite name path python)
    ament_add_pytest_test(${name} ${path}
      PYTHON_EXECUTABLE ${CMAKE_CURRENT_BINARY_DIR}/scripts/${python}
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
      # The pytest plugins that come with ROS are written for an older pytest.
      ENV PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 ${ARGN}
      TIMEOUT 1200
    )
  endfunction()
  add_suite(core tests/core core_python PYTEST_ADDOPTS=--ignore=tests/core/methods)
  add_suite(ros tests/ros ros_python)
  # The core's tests are in two suites, so that they fill both cores while the ROS suite waits.
  add_suite(methods tests/core/methods methods_python)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
