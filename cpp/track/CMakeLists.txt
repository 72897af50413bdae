add_library(kinetrace_track STATIC
  components.cpp filters.cpp light.cpp regions.cpp scene.cpp shadow.cpp specks.cpp steadiness.cpp
  sway.cpp waves.cpp

  # Identities
  appearance.cpp arrival.cpp assignment.cpp association.cpp changes.cpp clutter.cpp figure.cpp
  residents.cpp subject.cpp tracker.cpp trail.cpp
)
target_compile_options(kinetrace_track PRIVATE -fno-math-errno -fno-trapping-math)
target_link_libraries(kinetrace_track PUBLIC kinetrace_describe kinetrace_motion)
