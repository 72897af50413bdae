# What the HEVC encoder and the parsers of HEVC and H.264 share.
add_library(kinetrace_syntax STATIC cabac.cpp nal.cpp record.cpp variables.cpp)
target_link_libraries(kinetrace_syntax PUBLIC kinetrace_core)
