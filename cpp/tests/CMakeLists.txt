# Each program checks every CPU target that the machine runs against plain loops.
foreach(name grey background describe growth parallel search)
  add_executable(test_${name} test_${name}.cpp)
  target_link_libraries(test_${name} PRIVATE kinetrace_describe kinetrace_motion)
  add_test(NAME ${name} COMMAND test_${name})
endforeach()
