#pragma once

#include <atomic>
#include <span>

#include "backends/cpu/simt/graph.hpp"
#include "backends/cpu/simt/runtime/kernel_heap.hpp"

namespace gpulib::cpu::simt {

class Worker;
class Specialisation;

/// What a device's kernels run on. One launch at a time.
class Machine {
 public:
  explicit Machine(Heap& heap);
  ~Machine();

  Heap& heap() const { return heap_; }
  /// Returns when the kernel has finished.
  void run(Specialisation& kernel, const gpulib_launch& shape, std::byte* module_data);
  /// Room for the parameters of the next launch.
  std::span<std::byte> parameters() const { return {parameters_.data(), parameters_.size()}; }
  /// Safe at any time, in a signal handler too.
  void cancel() noexcept;

 private:
  Heap& heap_;
  KernelHeap kernel_heap_;
  Pages parameters_;
  std::vector<std::unique_ptr<Worker>> workers_;
  /// Every loop of every kernel reads this, so it has a cache line to itself.
  alignas(64) std::atomic<int32_t> stop_ = 0;
};

std::unique_ptr<Module> load_module(Machine& machine, std::string_view ptx,
                                    const std::string& origin);

}  // namespace gpulib::cpu::simt
