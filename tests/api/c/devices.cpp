#include "tests/support.hpp"

using namespace gpulib::test;

namespace {

/// Puts the default device back after a test has changed it.
struct KeepDefault {
  ~KeepDefault() { gpulib_init(name.c_str()); }
  std::string name = device_info().name;
};

gpulib_device open_device(const char* name) {
  return query<gpulib_device>(gpulib_open_device, name);
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(devices, KeepDefault)

BOOST_AUTO_TEST_CASE(an_argument_overrides_the_variable) {
  for (const char* choice : {"host", "HOST", " Host:0 ", "0"}) {
    check(gpulib_init(choice));
    BOOST_TEST(device_info().name == "host:0");
    BOOST_TEST(query<int32_t>(gpulib_get_mode) == GPULIB_MODE_HOST);
  }
  check(gpulib_init(nullptr));
  BOOST_TEST(device_info().name == name);
  check(gpulib_init_mode(GPULIB_MODE_HOST, 0));
  BOOST_TEST(device_info().device == open_device("host"));
}

BOOST_AUTO_TEST_CASE(auto_prefers_cuda_and_then_cpu) {
  gpulib_device device = 0;
  const std::string best = gpulib_open_device("1", &device) == GPULIB_OK    ? "cuda"
                           : gpulib_open_device("-1", &device) == GPULIB_OK ? "cpu"
                                                                            : "host";
  BOOST_TEST(device_info(open_device("auto")).backend == best);
}

BOOST_AUTO_TEST_CASE(a_bad_choice_names_the_cause_and_changes_nothing) {
  CHECK_FAILS(check(gpulib_init("opengl")), BACKEND, "'opengl'", "host");
  CHECK_FAILS(check(gpulib_init("host:3")), BACKEND, "host:3");
  CHECK_FAILS(check(gpulib_init("host:x")), BACKEND, "device number");
  CHECK_FAILS(check(gpulib_init_mode(2, 0)), BACKEND, "2 is not a mode");
  BOOST_TEST(device_info().name == name);
}

BOOST_AUTO_TEST_CASE(arrays_stay_on_their_own_device) {
  const Handle here = put(Floats{1, 2, 3});
  const Handle there = put(Floats{4, 5, 6}, {}, open_device(name == "host:0" ? "minimal" : "host"));
  CHECK_FAILS(make(gpulib_add, here, there), VALUE, name,
              name == "host:0" ? "minimal:0" : "host:0");
  check(gpulib_init("minimal"));
  const Handle moved = make(gpulib_copy_to, there, open_device(name.c_str()));
  CHECK_HOLDS(make(gpulib_add, here, moved), float, 5, 7, 9);
  gpulib_array target = there;
  check(gpulib_copy(here, &target));
  CHECK_HOLDS(there, float, 1, 2, 3);
}

BOOST_AUTO_TEST_CASE(a_plugin_with_only_memory_runs_arrays_on_host) {
  check(gpulib_init("minimal"));
  const int64_t before = counter(GPULIB_COUNT_FALLBACKS);
  const Handle x = put(Floats{4, 3, 2, 1}, {2, 2});
  CHECK_HOLDS(make(gpulib_total, operate("mult", x, 2)), float, 20);
  CHECK_HOLDS(make(gpulib_matrix_multiply, x, false, x, true), float, 25, 11, 11, 5);
  CHECK_HOLDS(make(gpulib_argsort, x, 1, false), int64_t, 1, 0, 1, 0);
  CHECK_HOLDS(make(gpulib_accumulate, GPULIB_SUM, x, 0, GPULIB_NO_DTYPE), float, 4, 3, 6, 4);
  CHECK_HOLDS(make(gpulib_real, make(gpulib_fft, GPULIB_FFT_FROM_REAL, x, nullptr, nullptr, 0,
                                     GPULIB_SCALE_NONE)),
              float, 10, 2, 4, 0);
  BOOST_TEST(counter(GPULIB_COUNT_FALLBACKS) >= before + 5);
  CHECK_FAILS(scale_kernel(), UNSUPPORTED, "minimal", "cpu");
}

BOOST_AUTO_TEST_CASE(a_plugin_that_cannot_load_says_why) {
  CHECK_FAILS(check(gpulib_init("future")), BACKEND, "libgpulib_future.so", "version 99",
              "version 1");
  bool is_listed = false;
  for (int i = 0; i < query<int32_t>(gpulib_count_backends); ++i) {
    const auto backend = query<gpulib_backend_info>(gpulib_get_backend_info, i);
    is_listed |= backend.name == std::string("future") && *backend.failure && *backend.path &&
                 backend.device_count == 0;
  }
  BOOST_TEST(is_listed);
}

BOOST_AUTO_TEST_CASE(a_custom_kernel_on_host_names_cpu) {
  check(gpulib_init("host"));
  CHECK_FAILS(scale_kernel(), UNSUPPORTED, "cpu");
}

BOOST_AUTO_TEST_CASE(handles_are_checked) {
  const gpulib_array stale = put(Floats{1});
  const Handle reused = put(Floats{2});
  CHECK_FAILS(make(gpulib_sqrt, stale), HANDLE, "stale");
  CHECK_FAILS(check(gpulib_free(stale)), HANDLE, "stale");
  CHECK_FAILS(make(gpulib_sqrt, 0), HANDLE, "empty");
  CHECK_FAILS(make(gpulib_sqrt, 0x123456789), HANDLE, "never valid");
  CHECK_FAILS(make(gpulib_sqrt, device_info().device), HANDLE, "is a device", "an array");
  CHECK_FAILS(check(gpulib_sqrt(reused, nullptr)), VALUE, "null");
  CHECK_HOLDS(reused, float, 2);
}

BOOST_AUTO_TEST_SUITE_END()
