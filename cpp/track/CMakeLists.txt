add_library(kinetrace_track STATIC
  scene.cpp

  # Identities
)
target_link_libraries(kinetrace_track PUBLIC kinetrace_describe kinetrace_motion)
