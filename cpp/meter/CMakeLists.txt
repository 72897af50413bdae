add_library(kinetrace_meter STATIC comparison.cpp meter.cpp movement.cpp repeats.cpp views.cpp)
target_compile_options(kinetrace_meter PRIVATE -fno-math-errno -fno-trapping-math)
target_link_libraries(kinetrace_meter PUBLIC kinetrace_describe kinetrace_motion)
