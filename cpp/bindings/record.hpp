// A FrameRecord as the arrays of a CodedFrame.
#pragma once

#include <cstdint>
#include <span>

#include "bindings/arrays.hpp"
#include "syntax/record.hpp"
#include "syntax/variables.hpp"

namespace kinetrace::bindings {

// Adds a new array to `fields`, and returns its data.
template <class T>
T* add_array(py::dict& fields, const char* name, py::array_t<T> array) {
  fields[name] = array;
  return array.mutable_data();
}

// Adds the record's vectors, and where they are valid, to `fields`.
inline void describe_vectors(const syntax::FrameRecord& record, py::dict& fields) {
  const auto blocks = record.blocks();
  bool* valid = add_array(fields, "valid", py::array_t<bool>({blocks.height, blocks.width}));
  float* vectors =
      add_array(fields, "vectors", py::array_t<float>({blocks.height, blocks.width, 2}));
  for (const syntax::Block& block : std::span(blocks.row(0), blocks.height * blocks.width)) {
    *valid++ = block.moving_pixels > 0;
    *vectors++ = block.motion[0];
    *vectors++ = block.motion[1];
  }
}

// Adds the record's variables and whole block map to `fields`.
inline void describe_record(const syntax::FrameRecord& record, py::dict& fields) {
  const auto blocks = record.blocks();
  const syntax::Variables variables = syntax::compute_variables(record.ctus());
  fields["variables"] = py::array_t<double>(syntax::kVariables, variables.data());
  auto* depth =
      add_array(fields, "depth", py::array_t<std::uint8_t>({blocks.height, blocks.width}));
  bool* intra = add_array(fields, "intra", py::array_t<bool>({blocks.height, blocks.width}));
  bool* skip = add_array(fields, "skip", py::array_t<bool>({blocks.height, blocks.width}));
  for (const syntax::Block& block : std::span(blocks.row(0), blocks.height * blocks.width)) {
    *depth++ = block.depth;
    *intra++ = block.intra;
    *skip++ = block.skip;
  }
  describe_vectors(record, fields);
}

}  // namespace kinetrace::bindings
