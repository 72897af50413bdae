# What every target of ours links to: include path, warnings, sanitizers, threads.
find_package(Threads REQUIRED)
add_library(kinetrace_core INTERFACE)
target_include_directories(kinetrace_core INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(kinetrace_core INTERFACE Threads::Threads)
# Without fused multiply-add, float results are the same on every CPU and equal NumPy's.
target_compile_options(kinetrace_core INTERFACE -ffp-contract=off -Wall -Wextra -Wshadow)
if(KINETRACE_WERROR)
  target_compile_options(kinetrace_core INTERFACE -Werror)
endif()
if(KINETRACE_SANITIZE)
  # With the sanitizers, -O3 takes minutes longer to compile than it saves in the tests.
  target_compile_options(kinetrace_core INTERFACE
    -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_link_options(kinetrace_core INTERFACE -fsanitize=address,undefined)
endif()

add_subdirectory(kernels)
add_subdirectory(describe)
add_subdirectory(draw)
add_subdirectory(motion)
add_subdirectory(meter)
add_subdirectory(track)
add_subdirectory(syntax)
add_subdirectory(h264)
add_subdirectory(hevc)
if(KINETRACE_PYTHON)
  add_subdirectory(bindings)
endif()
