// Reads how each picture of an HEVC stream was coded, without reconstructing a pixel.
// Numbers in brackets, here and in the files beside this one, are clauses of ITU-T H.265.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/glance.hpp"
#include "hevc/parser/parameter_sets.hpp"
#include "hevc/parser/picture_buffer.hpp"
#include "hevc/parser/slice_reader.hpp"

namespace kinetrace::hevc {

// Takes any bytes. Damage is noted on the pictures or in `lost`, and InputError is thrown only for
// a feature or size that is not supported. For one thread at a time.
class Parser {
 public:
  // `data` is whole NAL units: between start codes if `length_size` is 0, or else each after that
  // many bytes of length. Pictures that begin in it get `tag`. They come back in output order.
  std::vector<OutputPicture> push(Bytes data, int length_size, std::int64_t tag);
  // Ends the stream, and gives the pictures that are left.
  std::vector<OutputPicture> flush();

  // In place of `push`: takes the parameter sets in `data`, and parses its picture by itself.
  Glance glance(Bytes data, int length_size);

  // Why data that belongs to no output picture was dropped. Each cause stands once.
  const std::vector<std::string>& lost() const { return lost_.causes; }

 private:
  // The picture whose slices are arriving.
  struct Open {
    std::shared_ptr<Picture> picture;
    std::shared_ptr<const Pps> pps;
    int nal_type, poc_lsb;
    bool output;
    int last_rank = -1;  // where the last segment began
    int next_rank = 0;   // where the last intact one ended
  };

  void read_unit(Bytes unit, std::int64_t tag);
  void read_slice(const NalHeader& nal, std::size_t size, std::int64_t tag);
  bool continues_picture(const NalHeader& nal, const Segment& segment) const;
  void begin_picture(const NalHeader& nal, const Segment& segment, std::int64_t tag);
  void add_segment(const Segment& segment);
  void end_picture();

  ParameterSets sets_;
  PictureBuffer buffer_;
  std::optional<Open> open_;
  std::optional<SliceReader> slice_;
  std::optional<int> anchor_poc_;  // none at the start of a sequence
  bool skips_leading_ = true;      // whether RASL pictures lack their references
  std::vector<std::uint8_t> payload_;
  Losses lost_;
};

}  // namespace kinetrace::hevc
