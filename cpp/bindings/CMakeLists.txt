find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

# NO_EXTRAS: no link-time optimisation, which would mix the CPU targets' code.
pybind11_add_module(_core NO_EXTRAS module.cpp grey.cpp growth.cpp)
target_link_libraries(_core PRIVATE kinetrace_kernels kinetrace_motion)
target_sources(_core PRIVATE hevc.cpp)
target_link_libraries(_core PRIVATE kinetrace_hevc_encoder)
target_sources(_core PRIVATE describe.cpp figure.cpp search.cpp stored.cpp)
target_link_libraries(_core PRIVATE kinetrace_describe)
target_sources(_core PRIVATE parser.cpp)
target_link_libraries(_core PRIVATE kinetrace_hevc_parser)
install(TARGETS _core DESTINATION kinetrace)
