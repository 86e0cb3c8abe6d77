// Allocations that fail.
#include "tests/support.hpp"

using namespace gpulib::test;

namespace {

/// When positive, the number of this thread's allocations up to the one that fails.
thread_local int64_t countdown = 0;
thread_local int64_t live_blocks = 0;

/// Uses each kind of operation, and returns 0 if all is right.
double typical_program(const Handle& earlier, gpulib_function scale) {
  const Handle fresh = put(Floats{4, 3, 2, 1}, {2, 2}), sum = operate("add", earlier, fresh);
  if (scale) execute(scale, launch_shape({1}, {4}), fresh, fresh, 1, 4);
  const Handle product =
      make(gpulib_matrix_multiply, operate("sqrt", operate("square", sum)), 0, fresh, 1);
  const Handle sums =
      make(gpulib_accumulate, GPULIB_SUM, make(gpulib_sort, product, 1, 0), 0, GPULIB_NO_DTYPE);
  const Handle places = make(gpulib_where, operate("gt", sums, 20), GPULIB_ROW_MAJOR);
  return get<double>(operate("add", make(gpulib_total, sums), make(gpulib_total, places)))[0] - 156;
}

}  // namespace

#ifndef GPULIB_SANITIZED  // a sanitizer has an allocator of its own
extern "C" {
void* __libc_malloc(size_t bytes);
void* __libc_memalign(size_t alignment, size_t bytes);
void __libc_free(void* memory);

static bool may_allocate() {
  if (countdown > 0 && --countdown == 0) return false;
  ++live_blocks;
  return true;
}
GPULIB_EXPORT void* malloc(size_t bytes) noexcept {
  return may_allocate() ? __libc_malloc(bytes) : nullptr;
}
GPULIB_EXPORT void* aligned_alloc(size_t alignment, size_t bytes) noexcept {
  return may_allocate() ? __libc_memalign(alignment, bytes) : nullptr;
}
GPULIB_EXPORT void free(void* memory) noexcept {
  live_blocks -= memory != nullptr;
  __libc_free(memory);
}
}
#endif

BOOST_AUTO_TEST_SUITE(shortages)

BOOST_AUTO_TEST_CASE(each_allocation_of_the_device_fails_in_turn) {
  const Handle earlier = put(Floats{1, 2, 3, 4}, {2, 2});
  const auto used = [] { return query<gpulib_memory_info>(gpulib_get_memory_info, 0).used_bytes; };
  const int64_t before = used();
  int failures = 0;
  for (int64_t room = 0; room < 400; room += 4) {
    check(gpulib_set_memory_limit(0, before + room));
    try {
      BOOST_TEST(typical_program(earlier, 0) == 0);
    } catch (const Failure& failure) {
      BOOST_TEST(failure.status == GPULIB_ERROR_MEMORY);
      ++failures;
    }
    BOOST_TEST(used() == before);
    CHECK_HOLDS(earlier, float, 1, 2, 3, 4);
  }
  check(gpulib_set_memory_limit(0, 0));
  BOOST_TEST((failures > 4 && failures < 100));
}

// NVIDIA's driver is not ours to starve.
BOOST_AUTO_TEST_CASE(each_allocation_of_the_host_fails_in_turn,
                     *boost::unit_test::precondition([](auto) {
                       return !is_sanitized && device_info().properties.mode != GPULIB_MODE_GPU;
                     })) {
  const Handle earlier = put(Floats{1, 2, 3, 4}, {2, 2});
  const Handle scale =
      device_info().properties.mode == GPULIB_MODE_HOST ? Handle() : scale_kernel();
  const int64_t device_bytes = query<gpulib_memory_info>(gpulib_get_memory_info, 0).used_bytes;
  BOOST_TEST(typical_program(earlier, scale) == 0);  // which also compiles everything
  const auto sweep = [&] {
    int failures = 0;
    for (int64_t turn = 1, left = 0; left == 0; ++turn) {
      gpulib_status status = GPULIB_OK;
      double error = 0;
      countdown = turn;
      try {
        error = typical_program(earlier, scale);
      } catch (const Failure& failure) {
        status = failure.status;
      } catch (const std::bad_alloc&) {
        status = GPULIB_ERROR_MEMORY;  // in the test's own code
      }
      left = std::exchange(countdown, 0);
      failures += status != GPULIB_OK;
      BOOST_TEST_CONTEXT("allocation " << turn) {
        BOOST_TEST((error == 0 && (status == GPULIB_OK || status == GPULIB_ERROR_MEMORY)));
        BOOST_TEST(query<gpulib_memory_info>(gpulib_get_memory_info, 0).used_bytes == device_bytes);
        CHECK_HOLDS(earlier, float, 1, 2, 3, 4);
      }
    }
    BOOST_TEST(failures > 20);
    check(gpulib_trim(0));
    return live_blocks;
  };
  const int64_t settled = sweep();  // which fills the pools
  BOOST_TEST(sweep() == settled);
}

BOOST_AUTO_TEST_SUITE_END()
