add_subdirectory(parser)

add_subdirectory(${PROJECT_SOURCE_DIR}/third_party/x265 third_party)
add_library(kinetrace_hevc_encoder STATIC encoder.cpp pixel_errors.cpp)
target_link_libraries(kinetrace_hevc_encoder PUBLIC kinetrace_syntax PRIVATE kinetrace_kernels kinetrace_x265)
