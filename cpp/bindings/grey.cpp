#include <algorithm>
#include <vector>

#include "bindings/arrays.hpp"
#include "kernels/kernels.hpp"

namespace kinetrace::bindings {
namespace {

using std::ptrdiff_t;
using std::uint8_t;

constexpr ptrdiff_t kBandBytes = 2048;

void expect_size(const Plane<uint8_t>& out, ptrdiff_t height, ptrdiff_t width) {
  if (out.height != height || out.width != width || height == 0 || width == 0) {
    throw InputError("expected an input that is not empty, and an output of its size");
  }
}

// `rgb` is (H, W, 3) with any strides, and `out` has `channels` bytes for each pixel.
void convert_rgb(const py::array& rgb, const py::array& out, int channels,
                 void (*kernel)(kernels::RgbTask)) {
  if (!rgb.dtype().equal(py::dtype::of<uint8_t>()) || rgb.ndim() != 3 || rgb.shape(2) != 3) {
    throw InputError("expected a uint8 array of RGB pixels");
  }
  const auto to = as_plane<uint8_t>(out);
  expect_size(to, rgb.shape(0), channels * rgb.shape(1));
  kernels::RgbTask task{data_of<const uint8_t>(rgb),
                        rgb.shape(0),
                        rgb.shape(1),
                        rgb.strides(0),
                        rgb.strides(1),
                        rgb.strides(2),
                        to.data,
                        to.stride};
  const py::gil_scoped_release released;
  // Memory is read in rising order, however the picture is flipped.
  if (task.stride < 0) {
    task.red += (task.height - 1) * task.stride, task.stride *= -1;
    task.out += (task.height - 1) * task.out_stride, task.out_stride *= -1;
  }
  if (task.step >= 0) return kernel(task);

  // A mirrored row is its pixels from the other end, as B, G, R, with all the bytes reversed.
  task.red += (task.width - 1) * task.step, task.step *= -1;
  if (channels == 3) task.red += 2 * task.channel_step, task.channel_step *= -1;
  const ptrdiff_t rows = kBandBytes / to.width + 1;
  std::vector<uint8_t> room(rows * to.width);
  const auto reverse = kernels::active().reverse;
  for (ptrdiff_t top = 0; top < task.height; top += rows) {
    kernels::RgbTask band = task;
    band.red += top * task.stride, band.height = std::min(rows, task.height - top);
    band.out = room.data(), band.out_stride = to.width;
    kernel(band);
    for (ptrdiff_t y = 0; y < band.height; ++y) {
      reverse(&room[y * to.width], task.out + (top + y) * task.out_stride, to.width);
    }
  }
}

// Calls convert(row, out, width) for each row of a plane of T.
template <class T>
void convert_luma(const py::array& luma, const py::array& out, const auto& convert) {
  const auto from = as_plane<const T>(luma);
  const auto to = as_plane<uint8_t>(out);
  expect_size(to, from.height, from.width);
  const py::gil_scoped_release released;
  for (int y = 0; y < to.height; ++y) convert(from.row(y), to.row(y), to.width);
}

}  // namespace

void bind_grey(py::module_& module) {
  module.def("rgb_to_grey", [](const py::array& rgb, const py::array& out) {
    convert_rgb(rgb, out, 1, kernels::active().rgb_to_grey);
  });
  module.def("pack_rgb", [](const py::array& rgb, const py::array& out) {
    convert_rgb(rgb, out, 3, kernels::active().pack_rgb);
  });
  module.def("expand_range", [](const py::array& limited, const py::array& out) {
    convert_luma<uint8_t>(limited, out, kernels::active().expand_range);
  });
  module.def("deep_to_grey", [](const py::array& deep, int bits, bool full, const py::array& out) {
    if (bits < 9 || bits > 16) throw InputError("expected 9 to 16 bits");
    convert_luma<std::uint16_t>(deep, out, [&](const std::uint16_t* row, uint8_t* to, int width) {
      kernels::active().deep_to_grey(row, bits, full, to, width);
    });
  });
}

}  // namespace kinetrace::bindings
