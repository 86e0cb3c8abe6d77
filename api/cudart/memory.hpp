// The memory that the runtime knows, by address.
#pragma once

#include "api/cudart/runtime.hpp"

namespace gpulib::cudart {

inline constexpr size_t pitch_alignment = 512;

struct Allocation {
  enum class Kind : uint8_t { device, managed, pinned, registered, variable };

  /// Whether the host reads and writes it directly.
  bool is_on_host() const { return kind != Kind::device && kind != Kind::variable; }

  Kind kind;
  size_t bytes;
  Handle owner;  ///< empty for a variable, and for registered memory that a GPU cannot reach
  unsigned flags = 0;
  cudaMemPool_t pool = nullptr;
  /// Memory that a graph allocates keeps its address from launch to launch, so freeing it while
  /// the graph exists only clears `is_in_use`. The same protects a variable.
  bool belongs_to_graph = false, is_in_use = true;
};

/// The allocation that `pointer` is in, or null. It is an error if `bytes` go past its end.
const Allocation* find_allocation(const void* pointer, size_t bytes = 0);
void add_variable(void* pointer, size_t bytes, bool is_managed);
void remove_variable(void* pointer);
void forget_memory();

/// Sets `pointer` now, and returns the work of a graph's allocation node.
Work allocation_work(void*& pointer, size_t bytes);
Work release_work(void* pointer);

}  // namespace gpulib::cudart
