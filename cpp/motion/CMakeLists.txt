add_library(kinetrace_motion STATIC background.cpp growth.cpp)
target_link_libraries(kinetrace_motion PUBLIC kinetrace_kernels)
