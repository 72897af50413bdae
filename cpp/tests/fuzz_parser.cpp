// libFuzzer's entry to the HEVC and H.264 parsers. tests/fuzz_parser.py builds and runs it.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdlib>

#include "core/error.hpp"
#include "h264/parser.hpp"
#include "h264/recording.hpp"
#include "hevc/parser/parser.hpp"
#include "hevc/parser/recording.hpp"
#include "syntax/variables.hpp"

namespace {

using namespace kinetrace;
using namespace kinetrace::syntax;

// Time goes by the size that frames declare, so an input ends after about this many pixels.
constexpr std::int64_t kPixels = 10'000'000;

FrameRecord checked_record(const hevc::OutputPicture& output, Orientation orientation) {
  std::int64_t area = 0;
  for (const hevc::Part& part : output.picture->parts) area += part.width * part.height;
  const hevc::Sps& sps = *output.picture->sps;
  const std::int64_t whole = std::int64_t{sps.width} * sps.height;
  if (output.picture->damage ? area > whole : area != whole) std::abort();
  return record_picture(output, orientation);
}

FrameRecord checked_record(const h264::OutputPicture& output, Orientation orientation) {
  const h264::Picture& picture = *output.picture;
  if (!picture.damage && 2 * picture.covered < picture.columns * picture.rows) std::abort();
  record_motion(picture, output.distances, orientation);
  return record_picture(picture, output.distances, orientation);
}

// A packet ends before a start code of four bytes.
Bytes take_packet(Bytes& data) {
  constexpr std::array<std::uint8_t, 4> kStart{0, 0, 0, 1};
  const Bytes packet(data.begin(),
                     std::search(data.begin() + 1, data.end(), kStart.begin(), kStart.end()));
  data = data.subspan(packet.size());
  return packet;
}

template <class Parser>
void run(Parser parser, Bytes data, int length_size, Orientation orientation) {
  std::int64_t pixels = 0;
  const auto check = [&](const auto& outputs) {
    constexpr int kPixelErrorVariables = 8;
    for (const auto& output : outputs) {
      if (pixels > kPixels) return;
      const FrameRecord record = checked_record(output, orientation);
      pixels += record.width() * record.height();
      const auto unknown = [](double value) { return !std::isfinite(value); };
      if (std::ranges::count_if(compute_variables(record.ctus()), unknown) !=
          kPixelErrorVariables) {
        std::abort();
      }
    }
  };
  try {
    check(parser.push(data, length_size, 0));
  } catch (const InputError&) {
    // A feature or size that is not supported.
  }
  check(parser.flush());
}

template <class Parser>
void run_alone(Parser parser, Bytes data, int length_size) try {
  for (std::int64_t pixels = 0; !data.empty() && pixels < kPixels;) {
    const Glance glance = parser.glance(take_packet(data), length_size);
    if (std::ssize(glance.cells) != glance.columns * glance.rows) std::abort();
    pixels += std::ssize(glance.cells) << 2 * Glance::kLog2Cell;
  }
} catch (const InputError&) {
}

}  // namespace

// The first byte of a stream with start codes is 0. Here its bits choose, from the highest: H.264,
// pictures read alone, the framing (three bits) and the orientation (three).
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  const Orientation orientation{(data[0] & 1) != 0, (data[0] & 2) != 0, (data[0] & 4) != 0};
  const int length_size = data[0] / 8 % 8 % 5;
  const auto feed = [&](auto parser) {
    const Bytes stream(data + 1, size - 1);
    if (data[0] & 64) return run_alone(std::move(parser), stream, length_size);
    run(std::move(parser), stream, length_size, orientation);
  };
  data[0] & 128 ? feed(h264::Parser(kPixels)) : feed(hevc::Parser());
  return 0;
}
