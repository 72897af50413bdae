// Choice of CPU target. The fastest one that this CPU runs is in use until another is selected.
#pragma once

#include <string>
#include <vector>

namespace kinetrace::kernels {

// The targets that this CPU runs, slowest first.
std::vector<std::string> available_targets();
std::string active_target();
// Throws InputError for a name that is not available.
void select_target(const std::string& name);

}  // namespace kinetrace::kernels
