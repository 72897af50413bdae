// A FrameRecord as the arrays of a CodedFrame.
#pragma once

#include <cstdint>
#include <span>

#include "bindings/arrays.hpp"
#include "syntax/record.hpp"
#include "syntax/variables.hpp"

namespace kinetrace::bindings {

// Adds the record's variables and block map to `fields`.
inline void describe_record(const syntax::FrameRecord& record, py::dict& fields) {
  const auto blocks = record.blocks();
  const auto add = [&]<class T>(const char* name, py::array_t<T> array) {
    fields[name] = array;
    return array.mutable_data();
  };
  const syntax::Variables variables = syntax::compute_variables(record.ctus());
  add("variables", py::array_t<double>(syntax::kVariables, variables.data()));
  auto* depth = add("depth", py::array_t<std::uint8_t>({blocks.height, blocks.width}));
  bool* intra = add("intra", py::array_t<bool>({blocks.height, blocks.width}));
  bool* skip = add("skip", py::array_t<bool>({blocks.height, blocks.width}));
  bool* valid = add("valid", py::array_t<bool>({blocks.height, blocks.width}));
  float* vectors = add("vectors", py::array_t<float>({blocks.height, blocks.width, 2}));
  for (int y = 0; y < blocks.height; ++y) {
    for (const syntax::Block& block : std::span(blocks.row(y), blocks.width)) {
      *depth++ = block.depth;
      *intra++ = block.intra;
      *skip++ = block.skip;
      *valid++ = block.moving_pixels > 0;
      vectors = std::copy(block.motion.begin(), block.motion.end(), vectors);
    }
  }
}

}  // namespace kinetrace::bindings
