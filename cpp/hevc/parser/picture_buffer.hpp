// The pictures that wait to be referred to or to be output (8.3.2, 8.3.4, C.5.2).
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "hevc/parser/picture.hpp"
#include "hevc/parser/slice_header.hpp"

namespace kinetrace::hevc {

struct Reference {
  const Picture* picture;  // null if it is lost or damaged
  int distance;            // the current order count less its own; never 0
  bool long_term;
};

using ReferenceLists = std::array<std::array<Reference, kMaxListSize>, 2>;

struct OutputPicture {
  std::shared_ptr<const Picture> picture;
  int poc_step;  // by how much the order count advances from frame to frame
};

class PictureBuffer {
 public:
  // Forgets every picture, after giving out those that wait if `output` is set.
  void clear(bool output);
  // Keeps for reference only what the header of the picture's first slice names.
  void begin(const Picture& picture, const SliceHeader& slice);
  // For any slice of the picture begun. They last until it is added.
  ReferenceLists lists(const SliceHeader& slice) const;
  void add(std::shared_ptr<const Picture> picture, bool output);

  std::vector<OutputPicture> take_output();
  std::int64_t output_pixels() const { return output_pixels_; }

 private:
  enum class Use { none, short_term, long_term };
  struct Entry {
    std::shared_ptr<const Picture> picture;
    Use use;
    bool waiting;
    Use next_use = Use::none;
  };

  Reference keep(const Picture& current, std::int64_t poc, std::int64_t mask, Use use);
  void drop_unneeded();
  void output_first();
  int waiting() const;

  std::vector<Entry> entries_;
  std::vector<Reference> before_, after_, long_term_;  // those that the current picture uses
  std::vector<OutputPicture> output_;
  std::int64_t output_pixels_ = 0;
  std::shared_ptr<const Sps> sps_;
  // How many steps the order count has made under `sps_`, and their greatest common divisor.
  std::int64_t steps_ = 0, common_step_ = 0;
};

}  // namespace kinetrace::hevc
