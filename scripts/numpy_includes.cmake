# rosidl exports NumPy's include path, and CMake refuses to export a path in the source tree, where .venv is.
get_target_property(includes ${PROJECT_NAME}__rosidl_generator_py INTERFACE_INCLUDE_DIRECTORIES)
if(includes)
  list(TRANSFORM includes REPLACE "^/.+" "$<BUILD_INTERFACE:\\0>")
  set_target_properties(${PROJECT_NAME}__rosidl_generator_py PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${includes}")
endif()
