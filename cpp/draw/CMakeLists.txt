add_library(kinetrace_draw STATIC arrows.cpp)
target_link_libraries(kinetrace_draw PUBLIC kinetrace_core)
