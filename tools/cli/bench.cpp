// Times this machine through the C API.

#include <algorithm>
#include <cstdio>
#include <print>

#include "tools/cli/commands.hpp"
#include "tools/cli/families.hpp"

namespace gpulib::cli {
namespace {

using namespace client;

constexpr const char* empty_kernel = R"(.version 7.0
.target sm_75
.address_size 64
.visible .entry nothing() { ret; })";

/// The median of as many calls as fit a tenth of a second, and of at least three.
double microseconds(const std::function<void()>& work) {
  work();
  std::vector<double> times;
  for (double spent = 0; times.size() < 3 || (spent < 100 && times.size() < 201);
       spent += times.back())
    times.push_back(milliseconds(work));
  std::ranges::sort(times);
  return 1e3 * times[times.size() / 2];
}

/// The title appears at once, and the figure when it is known.
void report(std::string_view title, std::string_view unit, const std::function<double()>& measure) {
  std::print("{:28}", title);
  std::fflush(stdout);
  std::print("{:12.2f} {}\n", measure(), unit);
}

double time_family(const Family& family, Inputs& inputs) {
  return microseconds([&] {
    const Handle result = family.run(inputs);
    const gpulib_array handle = result;
    check(gpulib_synchronize(0, &handle, handle != 0));
  });
}

void time_transfers(int64_t bytes) {
  std::vector<uint8_t> host(bytes, 1);
  Handle array = put(host);
  const auto rate = [&](const std::function<void()>& work) {
    return [=] { return 1e-3 * static_cast<double>(bytes) / microseconds(work); };
  };
  report(
      std::format("put {} KiB", bytes >> 10), "GB/s", rate([&] {
        check(gpulib_put(0, host.data(), GPULIB_UINT8, 1, &bytes, GPULIB_ROW_MAJOR, array.out()));
        synchronize();
      }));
  report(std::format("get {} KiB", bytes >> 10), "GB/s",
         rate([&] { check(gpulib_get(array, host.data(), bytes, GPULIB_ROW_MAJOR)); }));
}

void time_calls() {
  constexpr int calls = 100;
  const auto each = [](const std::function<void()>& call) {
    return [=] {
      return microseconds([&] {
               for (int i = 0; i < calls; ++i) call();
               synchronize();
             }) /
             calls;
    };
  };
  const Handle one = put(std::vector{1.0F});
  report("queue an operation", "us", each([&] { make(gpulib_add, one, one); }));
  report("queue and run one", "us",
         each([&] { check(gpulib_evaluate(make(gpulib_add, one, one))); }));
  if (device_info().properties.mode == GPULIB_MODE_HOST) return;
  const Handle kernel = load_function(load_module(empty_kernel));
  const gpulib_launch shape = launch_shape({1}, {32});
  report("launch a kernel", "us", each([&] { execute(kernel, shape); }));
}

}  // namespace

void bench(const BenchOptions& options) {
  const gpulib_device_info device = device_info();
  const int64_t usual_size = device.properties.mode == GPULIB_MODE_HOST ? 1 << 16
                             : device.properties.host_addressable       ? 1 << 24
                                                                        : 1 << 26;
  const int64_t size = options.size > 0 ? options.size : usual_size;
  for (const std::string& name : options.only) {
    if (!std::ranges::contains(families(), name, &Family::name))
      throw std::runtime_error(
          std::format("there is no operation '{}'; --operations shows them all", name));
  }
  std::print("{}, {}; arrays of {} elements\n", device.name, device.properties.name, size);
  const bool lists_families = options.operations || !options.only.empty();
  if (!lists_families) {
    time_transfers(64 << 10);
    time_transfers(4 * size);
    time_calls();
  }
  Inputs inputs(size);
  for (const Family& family : families()) {
    if (lists_families &&
        (options.only.empty() || std::ranges::contains(options.only, family.name)))
      report(family.name, "us", [&] { return time_family(family, inputs); });
    if (!lists_families && family.bytes_per_element > 0) {
      report(family.name, "GB/s", [&] {
        return 1e-3 * static_cast<double>(size * family.bytes_per_element) /
               time_family(family, inputs);
      });
    }
  }
}

}  // namespace gpulib::cli
