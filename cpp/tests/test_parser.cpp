#include <cmath>
#include <string>

#include "hevc/encoder.hpp"
#include "hevc/parser/parser.hpp"
#include "hevc/parser/recording.hpp"
#include "tests/check.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

// x265 keeps about 2 kB of each encoder that it closes.
extern "C" [[gnu::visibility("default")]] const char* __lsan_default_suppressions() {
  return "leak:x265";
}

using namespace kinetrace;
using namespace kinetrace::hevc;
using namespace kinetrace::tests;

namespace {

constexpr int kHeight = 70, kWidth = 100, kFrames = 4;

struct Encoded {
  std::vector<std::uint8_t> stream;
  std::vector<FrameRecord> records;
};

// Noise that pans.
Encoded encode() {
  const EncoderSettings settings{"slow",
                                 {{"qp", "38"},
                                  {"bframes", "0"},
                                  {"ref", "1"},
                                  {"weightp", "0"},
                                  {"sao", "0"},
                                  {"scenecut", "0"},
                                  {"rc-lookahead", "0"},
                                  {"frame-threads", "1"},
                                  {"pools", "none"},
                                  {"wpp", "0"},
                                  {"info", "0"},
                                  {"fps", "25"},
                                  {"log-level", "none"}}};
  Encoder encoder(kHeight, kWidth, settings);
  const Frames<std::uint8_t> scene(1, kHeight, kWidth + 3 * kFrames, Layout::packed, 90, 160);
  std::string bytes = encoder.headers();
  Encoded encoded;
  for (int t = 0; t < kFrames; ++t) {
    bytes += encoder.encode({&scene(0, 0, 3 * t), kHeight, kWidth, kWidth + 3 * kFrames}).bytes;
    encoded.records.push_back(encoder.record());
  }
  encoded.stream.assign(bytes.begin(), bytes.end());
  return encoded;
}

void check_same(const FrameRecord& parsed, const FrameRecord& encoded) {
  CHECK(parsed.ctus().size() == encoded.ctus().size());
  for (std::size_t i = 0; i < parsed.ctus().size(); ++i) {
    const CtuRecord &a = parsed.ctus()[i], &b = encoded.ctus()[i];
    CHECK(a.units_at_depth == b.units_at_depth && a.vectors == b.vectors);
    CHECK(a.motion[0].sum == b.motion[0].sum && a.motion[1].sum == b.motion[1].sum);
    CHECK(std::abs(a.split_bits - b.split_bits) < 0.01);
    CHECK(std::abs(a.mvd_bits - b.mvd_bits) < 0.01);
    CHECK(std::abs(a.other_bits - b.other_bits) < 0.01);
  }
}

void every_ctu_is_as_the_encoder_reported(const Encoded& encoded) {
  Parser parser;
  const auto outputs = parser.push(encoded.stream, 0, 0);
  CHECK(outputs.size() == kFrames && parser.flush().empty() && parser.lost().empty());
  for (int t = 0; t < kFrames; ++t) {
    CHECK(!outputs[t].picture->damage);
    check_same(record_picture(outputs[t], {}), encoded.records[t]);
  }
}

// The sanitizers and the fuzzer's entry do the checking. Every other change is to the headers.
void damage_breaks_nothing(const Encoded& encoded) {
  for (int round = 0; round < 3000; ++round) {
    auto stream = encoded.stream;
    const int last = static_cast<int>(stream.size()) - 1;
    for (int i = round % 3; i >= 0; --i) {
      stream[random_int(0, round % 2 ? last : 100)] ^= 1 << random_int(0, 7);
    }
    LLVMFuzzerTestOneInput(stream.data(), round % 5 ? stream.size() : random_int(0, last));
  }
}

}  // namespace

int main() {
  const Encoded encoded = encode();
  every_ctu_is_as_the_encoder_reported(encoded);
  damage_breaks_nothing(encoded);
}
