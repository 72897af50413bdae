# Each program checks every CPU target that the machine runs against plain loops.
foreach(name grey background describe dispatch exposure growth meter parallel search templates)
  add_executable(test_${name} test_${name}.cpp)
  target_link_libraries(test_${name} PRIVATE kinetrace_meter)
  add_test(NAME ${name} COMMAND test_${name})
endforeach()

foreach(name scene tracker)
  add_executable(test_${name} test_${name}.cpp)
  target_link_libraries(test_${name} PRIVATE kinetrace_track)
  add_test(NAME ${name} COMMAND test_${name})
endforeach()

# The fuzzer's entry also runs here, on a fixed set of damaged streams.
add_executable(test_parser test_parser.cpp fuzz_parser.cpp)
target_link_libraries(test_parser PRIVATE kinetrace_hevc_parser kinetrace_hevc_encoder kinetrace_kernels)
add_test(NAME parser COMMAND test_parser)

if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_executable(fuzz_parser fuzz_parser.cpp)
  target_link_libraries(fuzz_parser PRIVATE kinetrace_hevc_parser)
  target_link_options(fuzz_parser PRIVATE -fsanitize=fuzzer)
endif()
