#include <malloc.h>

#include <atomic>
#include <barrier>
#include <thread>

#include "tests/support.hpp"

using namespace gpulib::test;

namespace {

constexpr int team_size = 8;

/// The number of threads for which `work(id)` is true. Boost.Test is for one thread only.
int count_successes(const std::function<bool(int)>& work) {
  std::atomic<int> successes = 0;
  std::vector<std::jthread> threads;
  threads.reserve(team_size);
  for (int id = 0; id < team_size; ++id) threads.emplace_back([&, id] { successes += work(id); });
  threads.clear();
  return successes;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(threads)

BOOST_AUTO_TEST_CASE(share_arrays_and_keep_their_own_errors) {
  const Handle shared = put(counting<double>(1000));
  BOOST_TEST(count_successes([&](int id) {
               const std::string own = "backend" + std::to_string(id);
               gpulib_init(own.c_str());
               bool is_right = true;
               for (int i = 0; i < 50; ++i)
                 is_right &= get<double>(make(gpulib_total, operate("add", shared, id)))[0] ==
                             499500 + 1000 * id;
               return is_right && std::string(gpulib_last_error()).contains(own);
             }) == team_size);
}

BOOST_AUTO_TEST_CASE(compile_one_kernel_and_free_each_others_arrays, *needs_kernels()) {
  std::array<Handle, team_size> arrays;
  std::barrier all_made(team_size);
  BOOST_TEST(count_successes([&](int id) {
               arrays[id] = put(Floats(100'000, 1));
               execute(scale_kernel(), launch_shape({400}, {250}), arrays[id], arrays[id], id,
                       100'000);
               all_made.arrive_and_wait();
               const int other = (id + 1) % team_size;
               return get<float>(std::exchange(arrays[other], {})) == Floats(100'000, other);
             }) == team_size);
}

BOOST_AUTO_TEST_CASE(a_million_mixed_calls_leave_memory_flat) {
  // Each turn makes more than 12 calls. A sanitizer finds leaks by itself, and is slow.
  constexpr int turns = is_sanitized ? 500 : 1'000'000 / 12 / team_size;
  const Handle shared = put(counting<float>(16));
  const auto mixed_calls = [&](int id) {
    bool is_right = true;
    for (int turn = 0; turn < turns; ++turn) {
      const Handle own = put(Floats(16, id)),
                   view = make(gpulib_view, shared, 8, 8, GPULIB_ROW_MAJOR);
      const Handle total = make(gpulib_total, operate(turn % 2 ? "add" : "sub", shared, own));
      gpulib_array none = 0;
      is_right &= gpulib_add(own, view, &none) == GPULIB_ERROR_VALUE;
      if (turn % 16 == 1) is_right &= get<float>(total)[0] == 120 + 16 * id;
      make(gpulib_record_event, 0, 0);
    }
    return is_right;
  };
  // Measured once the threads have ended, because what each keeps for reuse varies by chance.
  const auto in_use_after_a_million = [&] {
    BOOST_TEST(count_successes(mixed_calls) == team_size);
    synchronize();
    return std::pair(query<gpulib_memory_info>(gpulib_get_memory_info, 0).used_bytes,
                     mallinfo2().uordblks);
  };
  // NVIDIA's driver enlarges its pools in steps over the first few millions. A leak would show in
  // every million: one block in 16 turns is over 160,000 bytes.
  constexpr int max_millions = 12;
  constexpr size_t flat_bytes = 20'000;
  const bool is_gpu = device_info().properties.mode == GPULIB_MODE_GPU;
  auto before = in_use_after_a_million();
  const size_t most_bytes = before.second + (is_gpu ? 1'500'000 : 200'000);
  bool is_flat = false;
  for (int million = 1; million < max_millions && !is_flat; ++million) {
    const auto after = in_use_after_a_million();
    BOOST_TEST_MESSAGE("bytes in use on the host: " << after.second);
    BOOST_TEST(after.first == before.first);
    BOOST_TEST(after.second <= most_bytes);
    is_flat = after.second <= std::exchange(before, after).second + flat_bytes;
  }
  BOOST_TEST(is_flat);
}

BOOST_AUTO_TEST_SUITE_END()
