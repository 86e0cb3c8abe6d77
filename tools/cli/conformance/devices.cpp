// Memory, copies, kernels and streams.

#include <algorithm>
#include <print>

#include "tools/cli/conformance/checks.hpp"

namespace gpulib::cli::conformance {
namespace {

using Bytes = std::vector<uint8_t>;
constexpr int64_t sizes[] = {1, 3, 255, 4097, 65537, (16 << 20) + 1};

Bytes random_bytes(int64_t count) { return random_integers<uint8_t>(count, 0, 255); }

void buffers() {
  std::vector<std::pair<Bytes, Handle>> live;
  for (size_t turn = 0; turn < 60; ++turn) {
    const Bytes data = random_bytes(sizes[turn % 5]);
    live.emplace_back(data, put(data));
    if (turn % 3 == 2) live.erase(live.begin() + std::ssize(live) / 2);
  }
  for (const auto& [data, array] : live)
    expect(get<uint8_t>(array) == data,
           std::format("a buffer of {} bytes lost its contents", data.size()));
}

void transfers() {
  for (const int64_t size : sizes) {
    Bytes whole = random_bytes(size + 8), part = random_bytes(size);
    const Handle array = put(whole);
    Handle inner = make(gpulib_view, array, 3, size, GPULIB_ROW_MAJOR);
    check(gpulib_put(0, part.data(), GPULIB_UINT8, 1, &size, GPULIB_ROW_MAJOR, inner.out()));
    std::ranges::copy(part, whole.begin() + 3);
    const Bytes sent = std::exchange(part, Bytes(size));
    expect(get<uint8_t>(inner) == sent && get<uint8_t>(array) == whole,
           std::format("{} bytes at an odd offset did not come back as they went", size));
  }
}

void copies() {
  gpulib_device other = 0;
  const std::string name =
      std::format("{}:{}", device_info().backend, device_info().index == 0 ? 1 : 0);
  if (gpulib_open_device(name.c_str(), &other) != GPULIB_OK) throw Skip{"there is only one device"};
  for (const int64_t size : sizes) {
    const Bytes data = random_bytes(size);
    expect(get<uint8_t>(make(gpulib_copy_to, put(data), other)) == data,
           std::format("a copy of {} bytes differs", size));
  }
}

void pinned_memory() {
  constexpr int64_t size = 100'001;
  void* memory = nullptr;
  const Handle owner = make(gpulib_allocate_pinned, 0, size, &memory), array = put(Bytes(size));
  const Bytes data = random_bytes(size);
  std::ranges::copy(data, static_cast<uint8_t*>(memory));
  check(gpulib_put_async(array, memory, size, 0));
  synchronize();
  expect(get<uint8_t>(array) == data, "an upload from pinned memory differs");
}

void memory_usage() {
  const Handle kept = put(Bytes(1 << 20, 7));
  put(Bytes(1 << 22));
  check(gpulib_trim(0));
  const auto info = query<gpulib_memory_info>(gpulib_get_memory_info, 0);
  expect(info.free_bytes > 0 && info.cached_bytes >= 0 && info.cached_bytes < info.total_bytes,
         "the figures are not plausible");
  expect(get<uint8_t>(kept) == Bytes(1 << 20, 7), "trimming changed a live buffer");
}

// Each block writes factor * (its threads' numbers, reversed through shared memory) + bias.
constexpr const char* reversing_ptx = R"(.version 7.0
.target sm_75
.address_size 64
.visible .global .align 4 .u32 bias = 5;
.extern .shared .align 4 .b8 held[];
.visible .entry reverse(.param .u8 factor, .param .u64 out) {
  .reg .b32 %r<12>;
  .reg .b64 %d<3>;
  ld.param.u8 %r0, [factor];
  ld.param.u64 %d0, [out];
  mov.u32 %r1, %tid.x;
  mov.u32 %r2, %tid.y;
  mad.lo.u32 %r3, %r2, 10, %r1;
  mov.u32 %r4, held;
  mad.lo.u32 %r5, %r3, 4, %r4;
  st.shared.u32 [%r5], %r3;
  bar.sync 0;
  mad.lo.s32 %r6, %r3, -4, %r4;
  ld.shared.u32 %r7, [%r6+196];
  ld.global.u32 %r8, [bias];
  mad.lo.u32 %r9, %r7, %r0, %r8;
  mov.u32 %r10, %ctaid.z;
  mad.lo.u32 %r11, %r10, 50, %r3;
  cvta.to.global.u64 %d1, %d0;
  mad.wide.u32 %d2, %r11, 4, %d1;
  st.global.u32 [%d2], %r9;
  ret;
})";

void kernels() {
  const Handle module = load_module(reversing_ptx), kernel = load_function(module);
  const Handle out = put(std::vector<int32_t>(150));
  for (const int32_t bias : {5, 1000}) {
    if (bias != 5) check(gpulib_put_variable(module, "bias", &bias, sizeof bias));
    execute(kernel, launch_shape({1, 1, 3}, {10, 5}, 200), 3, out);
    const auto results = get<int32_t>(out);
    for (int i = 0; i < 150; ++i)
      expect(results[i] == 3 * (49 - i % 50) + bias,
             std::format("element {} is {}", i, results[i]));
  }
  int64_t bytes = 0;
  expect(gpulib_get_variable_size(module, "absent", &bytes) == GPULIB_ERROR_NAME,
         "an unknown variable must be GPULIB_ERROR_NAME");
}

void streams() {
  constexpr int64_t size = 8 << 20;
  const Handle first = make(gpulib_create_stream, 0), second = make(gpulib_create_stream, 0);
  void* memory = nullptr;
  const Handle owner = make(gpulib_allocate_pinned, 0, 2 * size, &memory), array = put(Bytes(size));
  auto* const sent = static_cast<uint8_t*>(memory);
  std::ranges::copy(random_bytes(size), sent);
  const Handle start = make(gpulib_record_event, 0, first);
  check(gpulib_put_async(array, sent, size, first));
  check(gpulib_get_async(array, sent + size, size, second));
  const Handle end = make(gpulib_record_event, 0, second);
  check(gpulib_wait(end));
  expect(query<int32_t>(gpulib_query_event, end), "an event is not reached after a wait for it");
  expect(std::equal(sent, sent + size, sent + size), "a stream did not wait for another's event");
  expect(query<double>(gpulib_elapsed, start, end) >= 0, "the elapsed time is negative");
}

}  // namespace

std::vector<Check> device_checks() {
  return {{nullptr, "buffers keep their contents", buffers},
          {nullptr, "uploads and downloads", transfers},
          {nullptr, "copies between devices", copies},
          {nullptr, "pinned memory, or its refusal", pinned_memory},
          {"memory_usage", "statistics and trimming", memory_usage},
          {"ptx", "kernels and variables", kernels},
          {"create_stream", "streams and events", streams}};
}

}  // namespace gpulib::cli::conformance
