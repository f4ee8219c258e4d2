file(GLOB inference CONFIGURE_DEPENDS *_def.cpp *_infershape.cpp)
geir_add_vendor_library(cust_opsproto_rt2.0 op_proto
    ${inference} definition.cpp shape_checks.cpp "${PROJECT_SOURCE_DIR}/op_proto/prototypes.cpp")

file(GLOB tiling CONFIGURE_DEPENDS *_tiling.cpp *_tiles.cpp)
geir_add_vendor_library(cust_opmaster_rt2.0 op_impl/ai_core/tbe/op_tiling ${tiling})

file(GLOB prototypes CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/op_proto/*_proto.h")
file(MAKE_DIRECTORY "${GEIR_VENDOR_DIR}/op_proto/inc")
foreach(header IN LISTS prototypes)
    configure_file("${header}" "${GEIR_VENDOR_DIR}/op_proto/inc/" COPYONLY)
endforeach()
