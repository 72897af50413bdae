add_library(kinetrace_motion STATIC background.cpp growth.cpp level.cpp pyramid.cpp search.cpp)
target_link_libraries(kinetrace_motion PUBLIC kinetrace_kernels)
target_sources(kinetrace_motion PRIVATE stored.cpp)
