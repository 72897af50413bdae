// x265, one grey frame at a time. The only part of the core that sees it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/view.hpp"
#include "syntax/record.hpp"

namespace kinetrace::hevc {

using namespace syntax;

std::string x265_version();

struct EncoderSettings {
  std::string preset;
  // x265's own option names and values, applied after the preset. They must leave constant QP,
  // CTUs of 64, no delay and nothing that third_party/x265/probe.h rules out.
  std::vector<std::pair<std::string, std::string>> options;
  // False leaves x265 unobserved and the record empty, to measure and test the instrumentation.
  bool instrumented = true;
};

struct EncodedFrame {
  char type;  // 'I' or 'P'
  int qp;
  std::string bytes;  // the frame's NAL unit with its start code
  std::int64_t bits;  // the NAL unit's size, without the start code
};

// Any number may run at once, each used by one thread at a time. Each owns an idle x265 thread, so
// an open encoder does not survive a fork; new ones can be opened in the child.
class Encoder {
 public:
  Encoder(int height, int width, const EncoderSettings& settings);
  ~Encoder();

  // The parameter sets that start the bitstream.
  std::string headers();
  EncodedFrame encode(Plane<const std::uint8_t> frame);

  // These describe the last frame, and last until the next. Before the first, the
  // reconstruction is empty.
  const FrameRecord& record() const;
  Plane<const std::uint8_t> prediction() const;
  Plane<const std::uint8_t> reconstruction() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kinetrace::hevc
