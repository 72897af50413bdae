find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

# NO_EXTRAS: no link-time optimisation, which would mix the CPU targets' code.
pybind11_add_module(_core NO_EXTRAS module.cpp
  change.cpp describe.cpp figure.cpp grey.cpp growth.cpp hevc.cpp parser.cpp search.cpp stored.cpp)
target_link_libraries(_core PRIVATE
  kinetrace_describe kinetrace_hevc_encoder kinetrace_hevc_parser kinetrace_kernels kinetrace_motion)
install(TARGETS _core DESTINATION kinetrace)
