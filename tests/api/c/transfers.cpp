#include <cstring>

#include "tests/support.hpp"

using namespace gpulib::test;

namespace {

using Bytes = std::vector<uint8_t>;

Handle allocate_bytes(int64_t count) {
  return make(gpulib_allocate, 0, GPULIB_UINT8, 1, &count, GPULIB_ROW_MAJOR);
}
gpulib_memory_info memory_info() { return query<gpulib_memory_info>(gpulib_get_memory_info, 0); }

template <typename T>
struct Pinned {
  explicit Pinned(int64_t count) {
    check(
        gpulib_allocate_pinned(0, count * sizeof(T), reinterpret_cast<void**>(&data), owner.out()));
  }
  T* data = nullptr;
  Handle owner;
};

Handle fft_of_ones(int64_t length) {
  const gpulib_value one = value(1);
  return make(gpulib_fft, GPULIB_FFT_FORWARD,
              make(gpulib_full, 0, GPULIB_COMPLEX64, 1, &length, &one), nullptr, nullptr, 0,
              GPULIB_SCALE_NONE);
}

float first_real_part(const Handle& array) {
  return get<std::complex<float>>(make(gpulib_view, array, 0, 1, GPULIB_ROW_MAJOR))[0].real();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(transfers)

BOOST_AUTO_TEST_CASE(every_size_around_a_staging_boundary_arrives) {
  for (int64_t boundary = 1 << 12; boundary <= 1 << 26; boundary *= 2) {
    for (const int64_t size : {boundary - 1, boundary, boundary + 1}) {
      Bytes data(size);
      for (int64_t i = 0; i < size; ++i) data[i] = i ^ i >> 8 ^ i >> 16;
      BOOST_REQUIRE(get<uint8_t>(put(data)) == data);
    }
  }
}

BOOST_AUTO_TEST_CASE(many_small_uploads_do_not_overtake_each_other) {
  std::vector<Handle> arrays;
  arrays.reserve(400);
  for (int i = 0; i < 400; ++i) arrays.push_back(put(Ints(10000, i)));
  for (int i = 0; i < 400; ++i) BOOST_REQUIRE(get<int32_t>(arrays[i]) == Ints(10000, i));
}

BOOST_AUTO_TEST_CASE(host_memory_may_be_reused_as_soon_as_put_returns) {
  const int64_t size = int64_t{256} << 20;
  Bytes ordinary(size);
  const Pinned<uint8_t> pinned(size);
  for (uint8_t* host : {ordinary.data(), pinned.data}) {
    std::memset(host, 1, size);
    const Handle array = make(gpulib_put, 0, host, GPULIB_UINT8, 1, &size, GPULIB_ROW_MAJOR);
    std::memset(host + size - 4096, 0, 4096);
    std::memset(host, 0, size);
    check(gpulib_get(array, host, size, GPULIB_ROW_MAJOR));
    BOOST_TEST(host[size - 1] == 1);
    BOOST_TEST(std::count(host, host + size, 1) == size);
  }
}

BOOST_AUTO_TEST_CASE(a_small_put_behind_queued_work_has_read_its_source) {
  const Pinned<uint8_t> pinned(1 << 18);
  Bytes ordinary(1 << 18);
  const Handle busy = zeros<float>({device_info().properties.host_addressable ? 1 : 1 << 28});
  for (uint8_t* host : {ordinary.data(), pinned.data}) {
    for (int64_t size = 4; size <= 1 << 18; size *= 4) {
      const Handle array = allocate_bytes(size);
      check(gpulib_evaluate(operate("add", busy, 1)));
      std::memset(host, 1, size);
      gpulib_array target = array;
      check(gpulib_put(0, host, GPULIB_UINT8, 1, &size, GPULIB_ROW_MAJOR, &target));
      std::memset(host, 0, size);
      BOOST_REQUIRE(get<uint8_t>(array) == Bytes(size, 1));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_release_function_may_free_other_handles) {
  const Handle owner = put(Floats(2, 5));
  void* pointer = nullptr;
  check(gpulib_export(owner, &pointer, nullptr));
  const int64_t count = 2;
  gpulib_array other = 0;
  check(gpulib_copy(owner, &other));
  Handle alias = make(
      gpulib_wrap, 0, pointer, GPULIB_FLOAT32, 1, &count, nullptr, false,
      +[](void* handle) { gpulib_free(*static_cast<gpulib_array*>(handle)); }, &other);
  alias = {};
  CHECK_FAILS(check(gpulib_evaluate(other)), HANDLE, "stale");
}

BOOST_AUTO_TEST_CASE(streams_keep_the_order_of_calls_on_one_array, *needs_kernels()) {
  const int64_t count = 1 << 22, bytes = 4 * count;
  const Handle kernel = scale_kernel("float*, const float*, float, int");
  const Handle up = make(gpulib_create_stream, 0), compute = make(gpulib_create_stream, 0),
               down = make(gpulib_create_stream, 0);
  const Pinned<float> in(count), out(count);
  const gpulib_launch shape = launch_shape({count / 256}, {256});
  for (int round = 1; round <= 5; ++round) {
    std::fill_n(in.data, count, round);
    Handle x = zeros<float>({count});
    const Handle y = zeros<float>({count}), start = make(gpulib_record_event, 0, up);
    check(gpulib_put_async(x, in.data, bytes, up));
    const std::array arguments = {value(y), value(x), value(2), value(count)};
    check(gpulib_execute_function(kernel, &shape, arguments.data(), 4, compute));
    x = zeros<float>({count});  // frees the old one while it is in use
    check(gpulib_evaluate(x));
    check(gpulib_get_async(operate("add", y, 1), out.data, bytes, down));
    const Handle end = make(gpulib_record_event, 0, down);
    check(gpulib_await_event(up, end));
    check(gpulib_wait(up));
    BOOST_TEST(query<int32_t>(gpulib_query_event, end) == 1);
    BOOST_TEST(std::count(out.data, out.data + count, 2 * round + 1) == count);
    BOOST_TEST(query<double>(gpulib_elapsed, start, end) > 0);
  }
}

BOOST_AUTO_TEST_CASE(ordinary_memory_works_in_queued_copies) {
  const Handle stream = make(gpulib_create_stream, 0), array = zeros<int32_t>({1 << 20});
  const Ints data = counting<int32_t>(1 << 20);
  Ints back(data.size());
  check(gpulib_put_async(array, data.data(), 4 << 20, stream));
  check(gpulib_get_async(array, back.data(), 4 << 20, stream));
  check(gpulib_wait(stream));
  BOOST_TEST((back == data));
}

BOOST_AUTO_TEST_CASE(a_raw_pointer_ends_laziness) {
  const Handle a = put(Floats(4, 1)), before = operate("add", a, 1);
  void* pointer = nullptr;
  check(gpulib_export(a, &pointer, nullptr));
  const Handle after = operate("add", a, 2);
  int released = 0;
  const int64_t count = 2, stride = -2;
  Handle alias = make(
      gpulib_wrap, 0, static_cast<float*>(pointer) + 3, GPULIB_FLOAT32, 1, &count, &stride, false,
      +[](void* flag) { ++*static_cast<int*>(flag); }, &released);
  const Floats written = {8, 9};
  check(gpulib_put(0, written.data(), GPULIB_FLOAT32, 1, &count, GPULIB_ROW_MAJOR, alias.out()));
  CHECK_HOLDS(a, float, 1, 9, 1, 8);
  CHECK_HOLDS(before, float, 2, 2, 2, 2);
  CHECK_HOLDS(after, float, 3, 3, 3, 3);
  BOOST_TEST(released == 0);
  alias = {};
  BOOST_TEST(released == 1);
}

BOOST_AUTO_TEST_CASE(freed_memory_serves_other_uses_and_a_refusal_gives_the_figures) {
  const gpulib_memory_info start = memory_info();
  allocate_bytes(start.free_bytes / (device_info().properties.host_addressable ? 2 : 100) *
                 (device_info().properties.host_addressable ? 1 : 99));
  const int64_t length = device_info().properties.mode == GPULIB_MODE_GPU ? 1 << 27 : 1 << 16;
  BOOST_TEST(first_real_part(fft_of_ones(length)) == length);
  const int64_t too_much = 2 * start.total_bytes;
  CHECK_FAILS(allocate_bytes(too_much), MEMORY, std::to_string(too_much) + " bytes requested",
              "free");
  CHECK_FAILS(zeros<uint8_t>({too_much}), MEMORY, "requested");
  CHECK_HOLDS(operate("add", put(Ints{1}), 1), int32_t, 2);
}

BOOST_AUTO_TEST_CASE(a_device_that_is_really_full_recovers, *needs_gpu()) {
  Handle most = allocate_bytes(memory_info().free_bytes / 10 * 9);
  const int64_t more = memory_info().total_bytes / 10 - (1 << 20) +
                       (memory_info().total_bytes / 10 * 9 - memory_info().used_bytes);
  CHECK_FAILS(allocate_bytes(more), MEMORY, "requested", "free");
  most = {};
  allocate_bytes(more);
}

BOOST_AUTO_TEST_CASE(fft_plans_are_bounded_and_trim_frees_everything) {
  for (int length = 1; length <= 200; ++length)
    BOOST_TEST_REQUIRE(first_real_part(fft_of_ones(length)) == static_cast<float>(length),
                       boost::test_tools::tolerance(1e-5F));
  BOOST_TEST(memory_info().fft_plans <= 32);
  BOOST_TEST(memory_info().peak_bytes > 0);
  check(gpulib_trim(0));
  BOOST_TEST(memory_info().used_bytes == 0);
  BOOST_TEST(memory_info().cached_bytes == 0);
  BOOST_TEST(memory_info().fft_plans == 0);
}

BOOST_AUTO_TEST_SUITE_END()
