// A radix sort from the top: the keys are dealt into buckets by their highest differing bits, and
// each bucket is then sorted alone, in the cache and on any thread.
#include <algorithm>
#include <atomic>
#include <bit>
#include <memory>
#include <numeric>

#include "backends/cpu/array/operations.hpp"
#include "backends/cpu/parallel.hpp"

namespace gpulib::cpu {
namespace {

constexpr int64_t insertion_length = 12, cached_length = 1 << 16, parallel_length = 1 << 16;
constexpr int max_digit_bits = 11;

/// Keys, and the positions that travel with them unless those are null.
template <typename Key>
struct Items {
  Key* keys;
  int64_t* positions;

  Items operator+(int64_t offset) const {
    return {keys + offset, positions ? positions + offset : nullptr};
  }
  void set(int64_t index, const Items& from, int64_t source) const {
    keys[index] = from.keys[source];
    if (positions) positions[index] = from.positions[source];
  }
};

/// `to` may be `from`.
template <typename Key>
void insertion_sort(Items<Key> from, Items<Key> to, int64_t length) {
  for (int64_t i = 0; i < length; ++i) {
    Key key = from.keys[i];
    int64_t position = from.positions ? from.positions[i] : 0, hole = i;
    for (; hole > 0 && to.keys[hole - 1] > key; --hole) to.set(hole, to, hole - 1);
    to.set(hole, {&key, &position}, 0);
  }
}

/// Sorts `data` into `result`, which is `data` or `spare`. Both may be overwritten.
template <typename Key>
void sort_items(Items<Key> data, Items<Key> spare, Items<Key> result, int64_t length,
                bool use_threads);

/// Sorts by two digits from `shift` up, the lower first. That leaves few neighbours out of order.
template <typename Key>
void sort_by_two_digits(Items<Key> data, Items<Key> spare, int64_t length, int shift, int bits) {
  const uint32_t buckets = 1U << bits;
  const auto next = std::make_unique<uint32_t[]>(2 * size_t{buckets});
  uint32_t *low = next.get(), *high = low + buckets;
#pragma GCC unroll 4
  for (int64_t i = 0; i < length; ++i) {
    const Key digits = data.keys[i] >> shift;
    ++low[digits & (buckets - 1)];
    ++high[digits >> bits & (buckets - 1)];
  }
  for (uint32_t bucket = 0, low_start = 0, high_start = 0; bucket < buckets; ++bucket) {
    low_start += std::exchange(low[bucket], low_start);
    high_start += std::exchange(high[bucket], high_start);
  }
  const auto deal = [&](Items<Key> from, Items<Key> to, uint32_t* places, int digit_shift) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < length; ++i) {
      const Key key = from.keys[i];
      const uint32_t place = places[key >> digit_shift & (buckets - 1)]++;
      to.keys[place] = key;
      if (from.positions) to.positions[place] = from.positions[i];
    }
  };
  deal(data, spare, low, shift);
  deal(spare, data, high, shift + bits);
}

template <typename Key>
void sort_in_cache(Items<Key> data, Items<Key> spare, int64_t length, int differing_bits) {
  const int bits = std::min({max_digit_bits, std::max<int>(std::bit_width<uint64_t>(length) - 1, 6),
                             (differing_bits + 1) / 2});
  const int shift = std::max(differing_bits - 2 * bits, 0);
  sort_by_two_digits(data, spare, length, shift, bits);
  for (int64_t i = 1; i < length; ++i) {
    if (data.keys[i - 1] <= data.keys[i]) continue;
    const auto is_tied = [&, digits = data.keys[i] >> shift](int64_t at) {
      return data.keys[at] >> shift == digits;
    };
    int64_t start = i - 1;
    while (start > 0 && is_tied(start - 1)) --start;
    while (i + 1 < length && is_tied(i + 1)) ++i;
    sort_items(data + start, spare + start, data + start, i + 1 - start, false);
  }
}

template <typename Key>
void sort_items(Items<Key> data, Items<Key> spare, Items<Key> result, int64_t length,
                bool use_threads) {
  if (length <= insertion_length) return insertion_sort(data, result, length);
  Key differing = 0;
#pragma omp simd reduction(| : differing)
  for (int64_t i = 0; i < length; ++i) differing |= data.keys[i] ^ data.keys[0];
  if (length <= cached_length || differing == 0) {
    if (differing != 0) sort_in_cache(data, spare, length, std::bit_width(differing));
    if (result.keys == data.keys) return;
    std::copy_n(data.keys, length, result.keys);
    if (data.positions) std::copy_n(data.positions, length, result.positions);
    return;
  }

  const int bits = std::min<int>(max_digit_bits, std::bit_width<uint64_t>(length) - 10);
  const int shift = std::max<int>(std::bit_width(differing) - bits, 0);
  const int64_t buckets = int64_t{1} << bits,
                shares = use_threads && length >= parallel_length ? thread_count() : 1;
  std::vector<int64_t> next(shares * buckets);
  const auto each_item = [&](auto visit) {
    parallel_ranges(shares, true, [&](int64_t first, int64_t last) {
      for (int64_t share = first; share < last; ++share) {
        int64_t* counters = &next[share * buckets];
        const int64_t end = length * (share + 1) / shares;
        for (int64_t i = length * share / shares; i < end; ++i)
          visit(i, counters[data.keys[i] >> shift & (buckets - 1)]);
      }
    });
  };
  each_item([](int64_t, int64_t& count) { ++count; });
  for (int64_t bucket = 0, start = 0; bucket < buckets; ++bucket) {
    for (int64_t share = 0; share < shares; ++share)
      start += std::exchange(next[share * buckets + bucket], start);
  }
  each_item([&](int64_t i, int64_t& place) { spare.set(place++, data, i); });

  const int64_t* ends = &next[(shares - 1) * buckets];
  const auto sort_range = [&](int64_t start, int64_t end, bool threads) {
    sort_items(spare + start, data + start, result + start, end - start, threads);
  };
  const auto sort_bucket = [&](int64_t bucket, bool dominant) {
    const int64_t start = bucket == 0 ? 0 : ends[bucket - 1];
    if ((shares > 1 && ends[bucket] - start > length / shares / 2) == dominant)
      sort_range(start, ends[bucket], dominant);
  };
  for (int64_t bucket = 0; bucket < buckets; ++bucket) sort_bucket(bucket, true);
  std::atomic<int64_t> taken = 0;
  parallel(shares, [&](int, int) {
    for (int64_t bucket = taken++; bucket < buckets; bucket = taken++) sort_bucket(bucket, false);
  });
}

template <typename Key>
void sort_rows(Heap& heap, const gpulib_sorting& job) {
  const int64_t count = job.rows * job.length;
  const auto spare_keys = heap.allocate(count * size_t{sizeof(Key)});
  const auto spare_positions = job.positions ? heap.allocate(count * 8) : nullptr;
  const Items<Key> data{pointer_to<Key>(job.keys), pointer_to<int64_t>(job.positions)};
  const Items<Key> spare{pointer_to<Key>(spare_keys->address()),
                         job.positions ? pointer_to<int64_t>(spare_positions->address()) : nullptr};
  const bool by_rows = job.rows >= thread_count() || job.length < parallel_length;
  parallel_ranges(
      job.rows, by_rows && count > parallel_length / 8, [&](int64_t begin, int64_t end) {
        for (int64_t start = begin * job.length; start < end * job.length; start += job.length) {
          if (data.positions)
            std::iota(data.positions + start, data.positions + start + job.length, int64_t{0});
          sort_items(data + start, spare + start, data + start, job.length, !by_rows);
        }
      });
}

}  // namespace

void run_sort(Heap& heap, const gpulib_sorting& job) {
  job.dtype == GPULIB_UINT32 ? sort_rows<uint32_t>(heap, job) : sort_rows<uint64_t>(heap, job);
}

}  // namespace gpulib::cpu
