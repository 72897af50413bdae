add_library(kinetrace_h264 STATIC
  motion.cpp order.cpp parameter_sets.cpp parser.cpp recording.cpp references.cpp
  slice_data.cpp slice_header.cpp tables.cpp)
target_link_libraries(kinetrace_h264 PUBLIC kinetrace_syntax)
