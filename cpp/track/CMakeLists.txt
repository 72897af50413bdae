add_library(kinetrace_track STATIC
  components.cpp filters.cpp light.cpp scene.cpp steadiness.cpp sway.cpp

  # Identities
)
target_link_libraries(kinetrace_track PUBLIC kinetrace_describe kinetrace_motion)
