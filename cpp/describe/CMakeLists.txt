add_library(kinetrace_describe STATIC
  camera.cpp edges.cpp integrals.cpp masks.cpp pooling.cpp seeds.cpp templates.cpp tubes.cpp)
target_compile_options(kinetrace_describe PRIVATE -fno-math-errno -fno-trapping-math)
target_link_libraries(kinetrace_describe PUBLIC kinetrace_kernels)
