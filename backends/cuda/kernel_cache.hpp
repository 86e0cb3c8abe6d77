#pragma once

#include "backends/cuda/module.hpp"
#include "core/base/lru_cache.hpp"

namespace gpulib::cuda {

/// The backend's own kernels, compiled when first needed.
class KernelCache {
 public:
  explicit KernelCache(Gpu& gpu) : gpu_(gpu) {}

  Gpu& gpu() const { return gpu_; }

  /// The kernel named "run" in the source that `write_source()` returns, which `key` stands for.
  template <typename WriteSource>
  Handle get(const Hash& key, WriteSource write_source) {
    return entries_
        .get(key,
             [&] {
               auto module = CudaModule::compile(gpu_, write_source());
               return Entry{module->find_function("run"), std::move(module)};
             })
        .function;
  }

  /// Launches `source` after the lines of `definitions`, with 64-bit arguments, on the default
  /// stream. `name` stands for the source.
  template <typename... Args>
  void launch(const char* name, const std::string& definitions, std::string_view source,
              int64_t blocks, int threads, Args... args) {
    static_assert(((sizeof(Args) == 8) && ...));
    const Handle function = get(Hash().add(std::string_view(name)).add(definitions), [&] {
      return text("typedef long long i64;\ntypedef unsigned long long u64;\n{}\n{}", definitions,
                  source);
    });
    void* arguments[] = {&args...};
    gpu_.launch(function, name, {blocks}, {threads}, 0, arguments);
  }

 private:
  struct Entry {
    Handle function;
    std::unique_ptr<CudaModule> module;
  };
  static constexpr size_t capacity = 4096;

  Gpu& gpu_;
  LruCache<Entry> entries_{capacity};
};

void run_program(KernelCache& kernels, const gpulib_program_run& run);
void run_compaction(KernelCache& kernels, const gpulib_compaction& compaction);
void run_scan(KernelCache& kernels, const gpulib_scan& scan);
void run_sort(KernelCache& kernels, const gpulib_sorting& sorting);

}  // namespace gpulib::cuda
