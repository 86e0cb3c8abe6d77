// Times what a small job waits for on the default device: a launch, a compilation, a cached load.
// Usage: gpulib_bench_latency FOLDER

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <print>

#include "tools/bench/workloads.hpp"

namespace {

using namespace gpulib::bench;
using namespace gpulib::client;

double median(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

/// A kernel of about this many lines, with loads, stores, arithmetic and divergent branches.
std::string long_kernel(int lines) {
  std::string ptx = R"(.version 7.0
.target sm_75
.address_size 64
.visible .entry work(.param .u64 data) {
.reg .u64 %a; .reg .u32 %t; .reg .f32 %x, %y; .reg .pred %p;
ld.param.u64 %a, [data]; mov.u32 %t, %tid.x; mad.wide.u32 %a, %t, 4, %a; cvt.rn.f32.u32 %x, %t;
)";
  for (int i = 0; i < lines / 10; ++i) {
    ptx += std::format(R"(ld.global.f32 %y, [%a+{1}];
fma.rn.f32 %x, %x, 0.5, %y;
add.f32 %y, %x, {0}.0;
min.f32 %x, %x, %y;
mul.f32 %y, %y, %x;
setp.gt.u32 %p, %t, {2};
@%p bra after{0};
st.global.f32 [%a+{1}], %x;
after{0}:
sub.f32 %x, %x, %y;
)",
                       i, i % 8 * 1024, i % 256);
  }
  return ptx + "ret; }";
}

void time_launch() {
  const Handle kernel = load_function(load_module(long_kernel(10)), nullptr, "float*");
  const Handle data = zeros<float>({2048});
  const gpulib_launch shape = launch_shape({1}, {256});
  std::vector<double> times(101);
  for (double& time : times) {
    time = milliseconds([&] {
      for (int i = 0; i < 1000; ++i) execute(kernel, shape, data);
      synchronize();
    });
  }
  std::print("a launch of one block of 256 threads: {:.2f} us\n\n", median(times));
}

/// What the first launch takes beyond a later one.
double preparation(const LoadedWorkload& loaded) {
  const double first = milliseconds([&] { loaded.run(); });
  return first - milliseconds([&] { loaded.run(); });
}

void time_preparation(const std::string& folder) {
  std::print("{:16}{:>12}{:>12}\n", "ms", "compiled", "cached");
  std::vector<double> compiled, cached;
  for (const auto& [name, make] : kernel_cases()) {
    const Workload workload = make(false);
    const std::string path = std::format("{}/{}.cu", folder, name);
    for (auto* times : {&compiled, &cached}) times->push_back(preparation({workload, path}));
    std::print("{:16}{:12.1f}{:12.1f}\n", name, compiled.back(), cached.back());
  }
  std::print("{:16}{:12.1f}{:12.1f}\n\n", "median", median(compiled), median(cached));
}

void time_long_kernels() {
  const Handle data = zeros<float>({2048});
  for (const int lines : {500, 5000, 50000}) {
    const std::string ptx = long_kernel(lines);
    const double time = milliseconds([&] {
      execute(load_function(load_module(ptx), nullptr, "float*"), launch_shape({1}, {256}), data);
      synchronize();
    });
    std::print("{:6} lines of PTX: {:6.0f} ms, {:.2f} ms a line\n", lines, time, time / lines);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: gpulib_bench_latency FOLDER");
  std::string cache = std::filesystem::temp_directory_path() / "gpulib-XXXXXX";
  if (!mkdtemp(cache.data())) throw std::runtime_error("cannot make a temporary folder");
  setenv("GPULIB_CACHE_DIR", cache.c_str(), 1);
  time_launch();
  time_preparation(argv[1]);
  time_long_kernels();
  std::filesystem::remove_all(cache);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
