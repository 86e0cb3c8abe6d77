// Array programs as CUDA C++.
//
// A block is a tile: x runs along the last dimension, each thread taking `width` elements, and y
// runs over rows, which are points of the other dimensions.
#pragma once

#include <boost/container/small_vector.hpp>
#include <string>

#include "core/device/primitives.hpp"

namespace gpulib::cuda {

/// How an operand moves along the last dimension.
enum class Step : uint8_t { none, packet, unit, general };

/// What a kernel is specialised for, besides its program.
struct Variant {
  int rank;
  uint32_t reduced;
  int width;
  /// A thread's elements are neighbours. Otherwise they are a warp apart, or in a narrower block
  /// its width, which keeps unaligned accesses coalesced.
  bool adjacent;
  bool is_narrow;
  /// Each row starts with some places that are left out, so that its results are aligned.
  bool has_lead;
  /// A reduction writes partial results, in its own type, for a second stage to fold.
  bool split;
  /// A thread of an element-wise program takes several turns, each in another row or tile.
  bool loops;
  boost::container::small_vector<Step, 16> steps;
  /// For each operand, the first that moves from row to row as it does.
  boost::container::small_vector<int, 16> row_models;

  bool reduces_last() const { return reduced >> (rank - 1) & 1; }
};

/// The kernel is named "run", and takes these 64-bit words in one struct.
struct ArgumentLayout {
  enum : int {
    tiles,
    kept_rows,
    reduced_rows,
    partials,
    partials_apart,
    turns,
    backwards,
    lead,
    fixed_count
  };
  int rank, operands, scalars;

  int extent(int d) const { return fixed_count + d; }
  /// An address with the offset applied; for an index operand, the offset.
  int base(int operand) const { return extent(rank) + operand * (rank + 1); }
  int stride(int operand, int d) const { return base(operand) + 1 + d; }
  int scalar(int index) const { return base(operands) + index; }
  int size() const { return scalar(scalars); }
};

inline constexpr int block_threads = 256;

std::string program_source(const gpulib_program& program, const Variant& variant);

}  // namespace gpulib::cuda
