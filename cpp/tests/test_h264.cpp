// Random slices behind valid headers, for the sanitizers. tests/h264 checks what is parsed.
#include <bit>
#include <vector>

#include "h264/parser.hpp"
#include "tests/check.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

using namespace kinetrace;
using namespace kinetrace::tests;

namespace {

class Writer {
 public:
  void begin(int header) { bytes.insert(bytes.end(), {0, 0, 0, 1}), used_ = 0, u(header, 8); }
  void end() { u(1), align(0); }
  void align(int bit) {
    while (used_ % 8 != 0) u(bit);
  }
  void u(int value, int count = 1) {
    for (; count > 0; ++used_) {
      if (used_ % 8 == 0) bytes.push_back(0);
      bytes.back() |= (value >> --count & 1) << (7 - used_ % 8);
    }
  }
  void ue(std::initializer_list<int> values) {
    for (const int value : values) u(value + 1, 2 * std::bit_width(value + 1u) - 1);
  }

  std::vector<std::uint8_t> bytes;

 private:
  int used_ = 0;
};

constexpr int kFrames = 6;

std::vector<std::uint8_t> random_stream() {
  const int chroma = random_int(0, 3), cabac = random_int(0, 1);
  Writer out;
  out.begin(0x67), out.u(244 << 16 | 255, 24), out.ue({0, chroma});
  if (chroma == 3) out.u(0);
  out.ue({0, 0}), out.u(0, 2), out.ue({0, 2, 3}), out.u(0), out.ue({3, 1});
  out.u(random_int(0, 1), 2), out.u(0b100, 3), out.end();
  out.begin(0x68), out.ue({0, 0}), out.u(cabac), out.u(0), out.ue({0, 2, 1}), out.u(0, 3);
  out.ue({0, 0, 0}), out.u(0, 3), out.u(random_int(0, 1)), out.u(0), out.ue({0}), out.end();
  for (int frame = 0; frame < kFrames; ++frame) {
    const int fields = frame > 0 ? random_int(1, 2) : 1;
    for (int parity = 0; parity < fields; ++parity) {
      const int type = frame > 0 ? random_int(0, 1) : 2;
      out.begin(frame > 0 ? 0x61 : 0x65), out.ue({0, type, 0}), out.u(frame, 4);
      out.u(fields == 2 ? 2 + parity : 0, fields);
      if (frame == 0) out.ue({0});
      if (type == 1) out.u(random_int(0, 1));
      out.u(0, type == 2 ? 2 : 3 + type);  // nothing is overridden, modified or marked
      if (cabac && type != 2) out.ue({random_int(0, 2)});
      out.ue({0});
      if (cabac) out.align(1);
      for (int i = 0; i < 200; ++i) out.u(random_int(1, 255), 8);
      out.end();
    }
  }
  return out.bytes;
}

}  // namespace

int main() {
  for (int round = 0; round < 600; ++round) {
    auto stream = random_stream();
    h264::Parser parser;
    CHECK(parser.push(stream, 0, 0).size() + parser.flush().size() == kFrames);
    CHECK(parser.lost().empty());
    stream[random_int(4, 30)] ^= 1 << random_int(0, 7);
    stream[0] = 128 + 64 * (round % 4 == 0) + round / 4 % 8;
    LLVMFuzzerTestOneInput(stream.data(), stream.size());
  }
}
