// libFuzzer's entry to the HEVC parser. tests/fuzz_parser.py builds and runs it.
#include <cmath>
#include <cstdint>
#include <cstdlib>

#include "core/error.hpp"
#include "hevc/parser/parser.hpp"
#include "hevc/parser/recording.hpp"
#include "syntax/variables.hpp"

namespace {

using namespace kinetrace::hevc;

// Records cost time by the size that a frame declares, so only this many pixels get one.
constexpr std::int64_t kRecordedPixels = 40'000'000;

void check_record(const OutputPicture& output, Orientation orientation) {
  std::int64_t area = 0;
  for (const Part& part : output.picture->parts) area += part.width * part.height;
  const Sps& sps = *output.picture->sps;
  const std::int64_t whole = std::int64_t{sps.width} * sps.height;
  if (output.picture->damage ? area > whole : area != whole) std::abort();

  constexpr int kPixelErrorVariables = 8;
  int unknown = 0;
  for (const double value : compute_variables(record_picture(output, orientation).ctus())) {
    unknown += !std::isfinite(value);
  }
  if (unknown != kPixelErrorVariables) std::abort();
}

}  // namespace

// The first byte of a stream with start codes is 0. Here it chooses the framing and orientation.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  const Orientation orientation{(data[0] & 1) != 0, (data[0] & 2) != 0, (data[0] & 4) != 0};
  std::int64_t pixels = 0;
  const auto check = [&](const std::vector<OutputPicture>& outputs) {
    for (const OutputPicture& output : outputs) {
      pixels += output.picture->sps->window.width * output.picture->sps->window.height;
      if (pixels <= kRecordedPixels) check_record(output, orientation);
    }
  };
  Parser parser;
  try {
    check(parser.push({data + 1, size - 1}, data[0] / 8 % 5, 0));
  } catch (const kinetrace::InputError&) {
    // A feature that is not supported.
  }
  check(parser.flush());
  return 0;
}
