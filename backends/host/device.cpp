#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "backends/host/host.hpp"
#include "core/base/numbers.hpp"
#include "core/device/scan.hpp"

namespace gpulib::host {
namespace {

class OwnedBuffer final : public Buffer {
 public:
  explicit OwnedBuffer(int64_t bytes)
      : Buffer(address_of(std::aligned_alloc(64, round_up(bytes, 64)))) {
    if (address() == 0) throw std::bad_alloc();
  }
  ~OwnedBuffer() override { std::free(pointer_to(address())); }
};

template <typename Key>
void sort_rows(const gpulib_sorting& job) {
  std::vector<std::pair<Key, int64_t>> row(job.length);
  for (int64_t start = 0; start < job.rows * job.length; start += job.length) {
    Key* keys = pointer_to<Key>(job.keys) + start;
    for (int64_t i = 0; i < job.length; ++i) row[i] = {keys[i], i};
    std::ranges::sort(row);
    for (int64_t i = 0; i < job.length; ++i) {
      keys[i] = row[i].first;
      if (job.positions) pointer_to<int64_t>(job.positions)[start + i] = row[i].second;
    }
  }
}

class HostDevice final : public Device {
 public:
  HostDevice() { properties_ = in_process_properties("plain loops", GPULIB_MODE_HOST); }

  std::unique_ptr<Buffer> create_buffer(int kind, int64_t bytes, Address foreign) override {
    if (kind == GPULIB_MEMORY_FOREIGN) return std::make_unique<Buffer>(foreign);
    return std::make_unique<OwnedBuffer>(bytes);
  }
  void upload(Address to, const void* from, int64_t bytes, Stream*, bool) override {
    std::memmove(pointer_to(to), from, bytes);
  }
  void download(void* to, Address from, int64_t bytes, Stream*, bool) override {
    std::memmove(to, pointer_to(from), bytes);
  }
  void copy(Address to, Address from, int64_t bytes, Stream*) override {
    std::memcpy(pointer_to(to), pointer_to(from), bytes);
  }

  bool run(const gpulib_program_run& job) override {
    interpret(job);
    return true;
  }
  bool run(const gpulib_product& job) override {
    multiply(job);
    return true;
  }
  bool run(const gpulib_transform& job) override {
    transform(job);
    return true;
  }
  bool run(const gpulib_scan& job) override {
    visit_scan(job, [&]<typename T>(T, auto identity, auto combine) {
      for (int64_t line = 0; line < job.outer * job.inner; ++line) {
        const int64_t start = line / job.inner * job.inner * job.length + line % job.inner;
        scan_line(pointer_to<T>(job.input) + start, pointer_to<T>(job.output) + start, job.length,
                  job.inner, identity, combine);
      }
    });
    return true;
  }
  bool run(const gpulib_sorting& job) override {
    job.dtype == GPULIB_UINT32 ? sort_rows<uint32_t>(job) : sort_rows<uint64_t>(job);
    return true;
  }
  bool run(const gpulib_compaction& job) override {
    const auto* flags = pointer_to<uint8_t>(job.flags);
    auto *counts = pointer_to<int64_t>(job.counts), *next = pointer_to<int64_t>(job.positions);
    if (!next) std::fill_n(counts, ceil_div(job.length, GPULIB_COMPACTION_CHUNK), 0);
    for (int64_t i = 0; i < job.length; ++i) {
      if (flags[i]) next ? * next++ = i : ++counts[i / GPULIB_COMPACTION_CHUNK];
    }
    return true;
  }
};

class HostBackend final : public Backend {
 public:
  int count_devices() override { return 1; }
  std::unique_ptr<Device> open_device(int) override { return std::make_unique<HostDevice>(); }
};

}  // namespace
}  // namespace gpulib::host

std::unique_ptr<gpulib::Backend> gpulib::make_host_backend() {
  return std::make_unique<host::HostBackend>();
}
