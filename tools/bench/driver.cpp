// Times launches, transfers and a fused expression on `cuda` beside the plain driver calls.
#include <cuda.h>

#include <algorithm>
#include <print>

#include "api/support/client.hpp"

namespace {

using namespace gpulib::client;

constexpr const char* empty_kernel = R"(.version 7.0
.target sm_75
.address_size 64
.visible .entry nothing(.param .u64 a, .param .u64 b, .param .u64 c, .param .u32 n) { ret; })";

void succeed(CUresult result) {
  if (result != CUDA_SUCCESS)
    throw std::runtime_error(std::format("the driver failed with {}", static_cast<int>(result)));
}

/// Median microseconds per call for each of two contenders, which take turns. A sample is `calls`
/// calls and then a wait.
template <typename Ours, typename Theirs>
std::pair<double, double> race(int samples, int calls, Ours ours, Theirs theirs) {
  std::array<std::vector<double>, 2> times;
  const auto sample = [&](auto& work) {
    return 1e3 / calls * milliseconds([&] {
             for (int i = 0; i < calls; ++i) work();
             succeed(cuCtxSynchronize());
           });
  };
  for (int i = 0; i <= samples; ++i) {
    times[0].push_back(sample(ours));
    times[1].push_back(sample(theirs));
  }
  for (auto& each : times) std::ranges::sort(each);
  return {times[0][samples / 2], times[1][samples / 2]};
}

Handle allocate(gpulib_dtype dtype, int64_t count) {
  return make(gpulib_allocate, 0, dtype, 1, &count, GPULIB_ROW_MAJOR);
}

void time_launches() {
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  succeed(cuModuleLoadData(&module, empty_kernel));
  succeed(cuModuleGetFunction(&function, module, "nothing"));
  CUdeviceptr pointer = 0;
  int n = 1;
  void* parameters[] = {&pointer, &pointer, &pointer, &n};

  const Handle kernel =
      load_function(load_module(empty_kernel), nullptr, "const float*, const float*, float*, int");
  const Handle a = allocate(GPULIB_FLOAT32, 1), b = allocate(GPULIB_FLOAT32, 1),
               c = allocate(GPULIB_FLOAT32, 1);
  const gpulib_launch shape = launch_shape({1}, {1});
  const auto [ours, theirs] = race(
      101, 200, [&] { execute(kernel, shape, a, b, c, n); },
      [&] {
        succeed(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, parameters, nullptr));
      });
  std::print("launch: {:.2f} us, cuLaunchKernel {:.2f} us, cost {:.2f}x\n\n", ours, theirs,
             ours / theirs);
}

void time_transfers() {
  std::print("{:>12}{:>12}{:>12}{:>8}{:>12}{:>12}{:>8}\n", "bytes", "put us", "driver us", "gain",
             "get us", "driver us", "gain");
  for (int64_t bytes = 4; bytes <= int64_t{1} << 30; bytes *= bytes < 1 << 20 ? 2 : 4) {
    std::vector<char> host(bytes, 1);
    Handle array = allocate(GPULIB_UINT8, bytes);
    CUdeviceptr plain = 0;
    succeed(cuMemAlloc(&plain, bytes));
    const int samples = bytes <= 1 << 20 ? 401 : bytes <= 1 << 26 ? 31 : 5;
    const auto up = race(
        samples, 1,
        [&] {
          check(gpulib_put(0, host.data(), GPULIB_UINT8, 1, &bytes, GPULIB_ROW_MAJOR, array.out()));
        },
        [&] { succeed(cuMemcpyHtoD(plain, host.data(), bytes)); });
    const auto down = race(
        samples, 1, [&] { check(gpulib_get(array, host.data(), bytes, GPULIB_ROW_MAJOR)); },
        [&] { succeed(cuMemcpyDtoH(host.data(), plain, bytes)); });
    succeed(cuMemFree(plain));
    std::print("{:12}{:12.2f}{:12.2f}{:8.2f}{:12.2f}{:12.2f}{:8.2f}\n", bytes, up.first, up.second,
               up.second / up.first, down.first, down.second, down.second / down.first);
  }
}

void time_fusion() {
  const int64_t count = int64_t{1} << 28, bytes = 4 * count;
  const Handle x = make(gpulib_randomu, 0, GPULIB_FLOAT32, 1, &count, 1, 0),
               y = make(gpulib_randomu, 0, GPULIB_FLOAT32, 1, &count, 2, 0);
  synchronize();
  const auto length = [&] {
    return operate("sqrt", operate("add", operate("mult", x, x), operate("mult", y, y)));
  };
  CUdeviceptr plain = 0;
  succeed(cuMemAlloc(&plain, 2 * bytes));
  const auto report = [&](const char* title, int arrays_moved, auto work) {
    const auto [ours, copy] =
        race(11, 5, work, [&] { succeed(cuMemcpyDtoD(plain + bytes, plain, bytes)); });
    const double rate = arrays_moved * 1e-3 * bytes / ours, limit = 2e-3 * bytes / copy;
    std::print("{}: {:.0f} GB/s, device-to-device copy {:.0f} GB/s, {:.0f}%\n", title, rate, limit,
               100 * rate / limit);
  };
  report("\nsqrt(x*x + y*y)", 3, [&] { check(gpulib_evaluate(length())); });
  report("its total", 2, [&] { check(gpulib_evaluate(make(gpulib_total, length()))); });
}

}  // namespace

int main() try {
  check(gpulib_init("cuda"));
  CUcontext context = nullptr;
  succeed(cuDevicePrimaryCtxRetain(&context, 0));
  succeed(cuCtxSetCurrent(context));
  std::print("{}\n", device_info().properties.name);
  time_launches();
  time_transfers();
  time_fusion();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
