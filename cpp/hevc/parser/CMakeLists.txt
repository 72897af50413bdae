add_library(kinetrace_hevc_parser STATIC
  coding_tree.cpp contexts.cpp glance.cpp inter_unit.cpp intra_unit.cpp motion_prediction.cpp
  parameter_sets.cpp parser.cpp picture_buffer.cpp pps.cpp recording.cpp reference_set.cpp
  residual.cpp slice_header.cpp slice_reader.cpp sps.cpp tiles.cpp transform_tree.cpp
  unused_syntax.cpp)
target_link_libraries(kinetrace_hevc_parser PUBLIC kinetrace_syntax)
