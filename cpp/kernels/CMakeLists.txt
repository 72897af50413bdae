# Each source here is compiled once per CPU target, into that target's namespace.
set(kernel_sources table.cpp grey.cpp growth.cpp median.cpp describe.cpp halve.cpp match.cpp smooth.cpp)

add_library(kinetrace_kernels STATIC dispatch.cpp)
target_link_libraries(kinetrace_kernels PUBLIC kinetrace_core)

function(add_cpu_target name vector_bytes)
  add_library(kinetrace_${name} OBJECT ${kernel_sources})
  target_link_libraries(kinetrace_${name} PRIVATE kinetrace_core)
  target_compile_definitions(kinetrace_${name} PRIVATE
    KINETRACE_TARGET=${name} KINETRACE_VECTOR_BYTES=${vector_bytes})
  # Neither flag changes a result. They let loops with roots and selections be vectorised.
  target_compile_options(kinetrace_${name} PRIVATE -fno-math-errno -fno-trapping-math ${ARGN})
  target_sources(kinetrace_kernels PRIVATE $<TARGET_OBJECTS:kinetrace_${name}>)
endfunction()

add_cpu_target(scalar 1 -fno-tree-vectorize -fno-tree-slp-vectorize)
add_cpu_target(vector16 16)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # dispatch.cpp asks the CPU for each of these features.
  add_cpu_target(avx2 32 -mavx2 -mfma)
  add_cpu_target(avx512 64 -mfma -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  target_compile_definitions(kinetrace_kernels PRIVATE KINETRACE_X86_TARGETS)
endif()
