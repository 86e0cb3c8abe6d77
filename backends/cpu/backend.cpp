#include "backends/cpu/backend.hpp"

#include <cstring>

#include "backends/cpu/array/operations.hpp"
#include "backends/cpu/parallel.hpp"
#include "backends/cpu/simt/module.hpp"

namespace gpulib::cpu {
namespace {

void copy_bytes(void* to, const void* from, int64_t bytes) {
  constexpr int64_t parallel_bytes = int64_t{1} << 19;
  const bool overlap = std::abs(static_cast<int64_t>(address_of(to) - address_of(from))) < bytes;
  parallel_ranges(bytes, bytes >= parallel_bytes && !overlap, [&](int64_t begin, int64_t end) {
    std::memmove(static_cast<char*>(to) + begin, static_cast<const char*>(from) + begin,
                 end - begin);
  });
}

gpulib_device_properties cpu_properties() {
  const char* isa = std::array{"SSE2", "AVX2", "AVX-512"}[static_cast<int>(target_isa())];
  gpulib_device_properties properties =
      in_process_properties(text("x86-64 with {}", isa), GPULIB_MODE_EMULATOR);
  properties.compute_capability = 80;
  properties.processors = thread_count();
  properties.max_shared_bytes = simt::max_shared_bytes;
  return properties;
}

class CpuDevice final : public Device {
 public:
  CpuDevice() {
    properties_ = cpu_properties();
    features_ = GPULIB_FEATURE_JOINT_REDUCTIONS | GPULIB_FEATURE_ORDERED_SCATTER;
  }

  std::unique_ptr<Buffer> create_buffer(int kind, int64_t bytes, Address foreign) override {
    return kind == GPULIB_MEMORY_FOREIGN ? heap_.adopt(foreign, bytes) : heap_.allocate(bytes);
  }
  void upload(Address to, const void* from, int64_t bytes, Stream*, bool) override {
    copy_bytes(pointer_to(to), from, bytes);
  }
  void download(void* to, Address from, int64_t bytes, Stream*, bool) override {
    copy_bytes(to, pointer_to(from), bytes);
  }
  void copy(Address to, Address from, int64_t bytes, Stream*) override {
    copy_bytes(pointer_to(to), pointer_to(from), bytes);
  }
  gpulib_memory_usage memory_usage() override {
    return {properties_.memory_bytes, heap_.cached_bytes(), fft_.plan_count()};
  }
  void trim() override {
    heap_.trim();
    fft_.drop_plans();
  }
  void cancel() noexcept override { machine_.cancel(); }

  bool run(const gpulib_program_run& job) override {
    run_program(heap_, programs_, job);
    return true;
  }
  bool run(const gpulib_scan& job) override {
    run_scan(job);
    return true;
  }
  bool run(const gpulib_sorting& job) override {
    run_sort(heap_, job);
    return true;
  }
  bool run(const gpulib_compaction& job) override {
    run_compaction(job);
    return true;
  }
  bool run(const gpulib_product& job) override { return run_product(job); }
  bool run(const gpulib_transform& job) override { return fft_.transform(heap_, job); }

  std::unique_ptr<Module> load_module(int /*format*/, std::string_view ptx,
                                      const std::string& origin) override {
    return simt::load_module(machine_, ptx, origin);
  }

 private:
  static constexpr size_t max_programs = 4096;

  Heap heap_{cpu_properties().memory_bytes / 4};
  CodeCache programs_{max_programs};
  Fft fft_;
  simt::Machine machine_{heap_};
};

class CpuBackend final : public Backend {
 public:
  int count_devices() override { return 1; }
  std::unique_ptr<Device> open_device(int /*index*/) override {
    return std::make_unique<CpuDevice>();
  }
  unsigned module_formats() const override { return GPULIB_FORMAT_PTX; }
};

}  // namespace

std::unique_ptr<Backend> make_backend() { return std::make_unique<CpuBackend>(); }

}  // namespace gpulib::cpu
