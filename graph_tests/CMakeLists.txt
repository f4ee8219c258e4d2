# The samples spend their time compiling, not running.
add_compile_options(-O0)
add_library(sample_harness STATIC harness.cpp)
target_link_libraries(sample_harness PUBLIC geir)

file(GLOB samples CONFIGURE_DEPENDS test_geir_*.cpp)
foreach(source IN LISTS samples)
    cmake_path(GET source STEM sample)
    add_executable(${sample} "${source}")
    target_link_libraries(${sample} PRIVATE sample_harness)
    foreach(engine IN ITEMS cpu sim)
        foreach(dtype IN ITEMS fp32 fp16 bf16)
            add_test(NAME ${sample}.${engine}.${dtype} COMMAND ${sample} ${dtype})
            set_tests_properties(${sample}.${engine}.${dtype} PROPERTIES ENVIRONMENT GEIR_ENGINE=${engine})
        endforeach()
    endforeach()
endforeach()

set_tests_properties(test_geir_lamb_apply_optimizer_assign.cpu.bf16 test_geir_lamb_apply_optimizer_assign.sim.bf16
                     PROPERTIES PASS_REGULAR_EXPRESSION "float16.*got bfloat16")
