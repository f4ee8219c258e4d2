add_executable(ops_info ops_info.cpp)
target_compile_options(ops_info PRIVATE -O0)
target_include_directories(ops_info PRIVATE ..)
target_link_libraries(ops_info PRIVATE geir)
set_target_properties(ops_info PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${GEIR_STAGE_DIR}/libexec")

# `geir build` uses the installed copy of cmake/.
file(GLOB_RECURSE scripts RELATIVE "${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/cmake/*")
list(FILTER scripts EXCLUDE REGEX "__pycache__")
foreach(script IN LISTS scripts)
    configure_file("${PROJECT_SOURCE_DIR}/${script}" "${GEIR_STAGE_DIR}/${script}" COPYONLY)
endforeach()
