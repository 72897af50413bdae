add_library(kinetrace_motion STATIC
  background.cpp change.cpp exposure.cpp growth.cpp level.cpp pyramid.cpp search.cpp)
target_link_libraries(kinetrace_motion PUBLIC kinetrace_kernels)
