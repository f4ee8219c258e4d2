foreach(program run_graph row_traffic)
    add_executable(${program} ${program}.cpp)
    target_link_libraries(${program} PRIVATE geir)
endforeach()
