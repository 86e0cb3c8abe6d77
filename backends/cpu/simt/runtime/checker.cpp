#include "backends/cpu/simt/runtime/checker.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cstring>

#include "backends/cpu/simt/runtime/shadow.hpp"
#include "backends/cpu/simt/runtime/worker.hpp"
#include "core/base/numbers.hpp"

namespace gpulib::cpu::simt {
namespace {

constexpr size_t max_records = size_t{1} << 18, spare_records = 64;
constexpr size_t max_value_bytes = 16 * max_lanes;  // in one record
constexpr size_t max_clean_logs = 4096;
constexpr int32_t barrier_site = -1;

constexpr uint64_t golden_ratio = 0x9E3779B97F4A7C15;

/// A quick hash of pairs of addresses: the sum of their products, each first offset by its own key.
[[gnu::target_clones("avx512f", "avx2", "default")]] uint64_t digest(const uint64_t* pairs,
                                                                     int count) {
  static constexpr auto keys = [] {
    std::array<uint64_t, max_lanes / 2> made{};
    for (uint64_t state = 1; uint64_t& key : made)
      key = state = (state ^ state >> 29) * golden_ratio;
    return made;
  }();
  uint64_t sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int i = 0; i < count; ++i)
    sum += ((pairs[i] + keys[i]) & UINT32_MAX) * ((pairs[i] + keys[i]) >> 32);
  return sum;
}

/// Compilers read unused elements along with their neighbours, and CUB reads ahead by design.
bool uses_value(const Plan& plan, const Op& op, size_t element) {
  if (plan.graph.is_from_cub || op.source->source.file.contains("/cub/")) return false;
  if (op.opcode != Opcode::ld) return op.opcode == Opcode::atom && !op.has("exch");
  return op.results[element] >= 0 && plan.registers[op.results[element]].is_read;
}

}  // namespace

Checker::Checker(Worker& worker)
    : worker_(worker),
      log_((max_records + spare_records) * sizeof(Record)),
      values_((max_records + spare_records) * max_value_bytes) {
  worker.log_limit = log_.data() + max_records * sizeof(Record);
}

void Checker::begin_launch() {
  clean_logs_.clear();
  arrivals_.begin_launch();
  const Plan& plan = worker_.plan();
  granule_shift_ = std::countr_zero<unsigned>(std::max(plan.granule_bytes, 1));
  sites_.assign(1, {1});
  for (const Op* op : plan.sites) {
    const bool has_addresses = op->may_access_shared() && !plan.logs_by_row(*op);
    sites_.push_back(
        {1 + (has_addresses ? 4 * plan.geometry.lanes / int{sizeof(Record)} : 0), op->is_strong(),
         op->opcode == Opcode::fence || op->has("release") || op->has("acq_rel"), op->is_update});
  }
  assumes_updates_ = std::ranges::any_of(sites_, &Site::is_update);
}

void Checker::begin_block() {
  worker_.log = log_.data();
  worker_.logged_values = values_.data();
  was_emptied_ = depends_on_values_ = false;
}

std::span<const Record> Checker::records() const {
  return {reinterpret_cast<const Record*>(log_.data()),
          reinterpret_cast<const Record*>(worker_.log)};
}

uint64_t Checker::hash_log() const {
  const std::span<const Record> log = records();
  const int lanes = worker_.plan().geometry.lanes;
  uint64_t hash = 0, count = 0;
  for (size_t at = 0; at < log.size();) {
    const Site& site = sites_[log[at].site + 1];
    if (!(site.is_update && assumes_updates_)) {
      const uint64_t seed =
          ++count * golden_ratio +
          (site.records == 1 ? 0
                             : digest(reinterpret_cast<const uint64_t*>(&log[at + 1]), lanes / 2));
      hash += XXH3_64bits_withSeed(&log[at], sizeof(Record), seed);
    }
    at += site.records;
  }
  return hash;
}

void Checker::end_block() {
  if (worker_.log == log_.data()) return;
  if (was_emptied_) return replay(false);
  const uint64_t hash = hash_log();
  if (clean_logs_.contains(hash)) return;
  try {
    replay(assumes_updates_);
  } catch (const Error&) {
    if (!std::exchange(assumes_updates_, false)) throw;
    clean_logs_.clear();
    return replay(false);
  }
  if (!depends_on_values_ && clean_logs_.size() < max_clean_logs) clean_logs_.insert(hash);
}

void Checker::empty_log() {
  if (worker_.log == log_.data()) return;
  replay(false);
  begin_block();
  was_emptied_ = true;
}

void Checker::pass_barrier(std::span<Gang> gangs, uint64_t released, bool is_for_all) {
  if (is_for_all) arrivals_.check(worker_, gangs);
  if (worker_.plan().granule_bytes == 0) return;
  new (worker_.log) Record{barrier_site, is_for_all, released, {}};
  if ((worker_.log += sizeof(Record)) >= worker_.log_limit) empty_log();
}

void Checker::clear_shadow() {
  const Graph& graph = worker_.plan().graph;
  const size_t granules = worker_.shared_bytes >> granule_shift_;
  if (was_emptied_) {
    for (Stamp& writer : writers_) writer = std::min(writer, long_ago);
  } else {
    writers_.assign(granules, never);
    for (const auto& [begin, end] : graph.shared_gaps) {
      std::fill(writers_.begin() + (begin >> granule_shift_),
                writers_.begin() + std::min<int64_t>(end >> granule_shift_, granules), forbidden);
    }
  }
  readers_.assign(granules, never);
  other_readers_.assign(granules, never);
  warps_ = {};
  block_barrier_ = tick;
}

void Checker::replay(bool assumes_updates) {
  clear_shadow();
  const Plan& plan = worker_.plan();
  const int lanes = plan.geometry.lanes;
  const std::span<const Record> log = records();
  value_offsets_.resize(std::max(value_offsets_.size(), log.size()));
  uint32_t value_bytes = 0;
  for (size_t at = 0; at < log.size(); at += sites_[log[at].site + 1].records) {
    const Record& record = log[at];
    const Site& site = sites_[record.site + 1];
    const auto time = static_cast<Stamp>((at + 1) * tick);
    if (record.site == barrier_site) {
      if (record.gang != 0) block_barrier_ = time;
      each_lane(record.gang != 0 ? 0 : record.mask, [&](int warp) { warps_[warp].barrier = time; });
      continue;
    }
    const Op& op = *plan.sites[record.site];
    for (Warp& warp :
         std::span(warps_).subspan(record.gang * lanes / warp_size, lanes / warp_size)) {
      if (op.opcode == Opcode::warp_sync) warp.warp_sync = time;
      if (site.releases) warp.release = time;
      if (site.is_strong && op.opcode != Opcode::st) warp.acquire = time;
    }
    if (!op.may_access_shared()) continue;
    value_offsets_[at] = value_bytes;
    if (op.opcode == Opcode::st) value_bytes += op.access_bytes() * lanes;
    if (assumes_updates && op.is_update) continue;
    for (int each = record.site; each >= 0; each = plan.sites[each]->next_in_record)
      replay_accesses(record, *plan.sites[each], time | (site.is_strong ? strong_bit : 0),
                      op.opcode != Opcode::ld);
    if (assumes_updates && op.precedes_update) replay_accesses(record, op, time, true);
  }
}

const Record& Checker::record_of(Stamp stamp) const {
  return reinterpret_cast<const Record*>(log_.data())[stamp / tick - 1];
}

uint32_t Checker::address_of(const Record& record, const Op& op, int lane) const {
  const Plan& plan = worker_.plan();
  if (!plan.logs_by_row(op))
    return reinterpret_cast<const uint32_t*>(&record + 1)[lane] + op.offset;
  const Shape& shape = plan.shape(op.inputs[0].reg);
  const int row_lanes = plan.geometry.row_lanes;
  return record.rows[shape.form == Shape::Form::uniform ? 0 : lane / row_lanes] +
         shape.step_to(lane % row_lanes) + op.offset;
}

void Checker::replay_accesses(const Record& record, const Op& op, Stamp time, bool writes) {
  const Plan& plan = worker_.plan();
  const Shape& shape = plan.shape(op.inputs[0].reg);
  const bool by_row = plan.logs_by_row(op);
  const bool suits_runs = op.opcode <= Opcode::st && op.access_bytes() == plan.granule_bytes;
  const bool suits_counters = op.opcode == Opcode::atom && op.moved_bytes() == plan.granule_bytes;
  const Shadow shadow{writers_.data(), readers_.data(), other_readers_.data(), writers_.size(),
                      block_barrier_};
  const auto* logged = reinterpret_cast<const uint32_t*>(&record + 1);
  const auto stride = static_cast<uint32_t>(shape.stride),
             offset = static_cast<uint32_t>(op.offset);
  for (int first = 0; first < plan.geometry.lanes; first += run_lanes) {
    uint32_t active = record.mask >> first & low_bits(run_lanes);
    if (active == 0) continue;
    std::array<uint32_t, run_lanes> addresses;
    if (!by_row) {
#pragma omp simd
      for (int i = 0; i < run_lanes; ++i) addresses[i] = logged[first + i] + offset;
    } else if (plan.geometry.row_lanes >= run_lanes) {
      const uint32_t start = address_of(record, op, first), flip = shape.flip % run_lanes;
#pragma omp simd
      for (uint32_t i = 0; i < run_lanes; ++i) addresses[i] = start + stride * ((i ^ flip) - flip);
      // Of many readers of one place, the shadow keeps only two.
      if (stride == 0 && !writes) active = (active & -active) | std::bit_floor(active);
    } else {
      for (int i = 0; i < run_lanes; ++i) addresses[i] = address_of(record, op, first + i);
    }
    const Stamp stamp = time + record.gang * plan.geometry.lanes + first;
    if (suits_runs && replay_run(shadow, addresses.data(), granule_shift_, active, stamp, writes))
      continue;
    if (suits_counters)
      active = replay_atomics(shadow, addresses.data(), granule_shift_, active, stamp);
    each_lane(active, [&](int i) { replay_lane({op, stamp + i, addresses[i], writes}); });
  }
}

[[gnu::always_inline]] inline void Checker::replay_lane(const Access& access) {
  const Op& op = access.op;
  const uint32_t bytes = op.moved_bytes();
  if (access.address & (bytes - 1)) refuse(access, "misaligned", "not a multiple of that");
  const size_t first = access.address >> granule_shift_, end = first + (bytes >> granule_shift_);
  if (end > writers_.size()) refuse(access, "out of bounds", "outside the block's variables");

  const size_t element_granules = op.type_bytes() >> granule_shift_;
  for (size_t granule = first; granule < end; ++granule) {
    Stamp &writer = writers_[granule], &reader = readers_[granule],
          &other = other_readers_[granule];
    if (writer == forbidden) refuse(access, "out of bounds", "outside the block's variables");
    if (writer == never && (granule - first) % element_granules == 0) {
      if (uses_value(worker_.plan(), op, (granule - first) / element_granules) &&
          std::ranges::max(std::span(&writer, element_granules)) == never)
        refuse(access, "uninitialised", "memory that no thread has written");
    }
    const auto may_conflict = [&](Stamp earlier) {
      return earlier >= block_barrier_ && !(earlier & access.stamp & strong_bit) &&
             ((earlier ^ access.stamp) & thread_bits);
    };
    if (may_conflict(writer)) check_order(access, granule, writer, true);
    if (access.writes) {
      if (may_conflict(reader)) check_order(access, granule, reader, false);
      if (may_conflict(other)) check_order(access, granule, other, false);
      writer = access.stamp;
      continue;
    }
    // A reader in another warp is the likelier to race with a later write.
    if (reader >= block_barrier_ &&
        ((reader ^ access.stamp) & thread_bits) > (other < block_barrier_ ? 0U : warp_size - 1))
      other = reader;
    reader = access.stamp;
  }
}

void Checker::check_order(const Access& access, size_t granule, Stamp earlier, bool earlier_wrote) {
  const Warp &mine = warps_[(access.stamp & thread_bits) / warp_size],
             &theirs = warps_[(earlier & thread_bits) / warp_size];
  if (mine.barrier > earlier || (&mine == &theirs && mine.warp_sync > earlier) ||
      (theirs.release > earlier && mine.acquire > earlier))
    return;
  if (earlier_wrote && writes_same_value(earlier, access.stamp, granule))
    return void(depends_on_values_ = true);
  refuse(access, "race",
         text("what thread ({}) {} at {}, with no barrier between",
              worker_.name_thread(static_cast<int>(earlier & thread_bits)),
              earlier_wrote ? "wrote" : "read",
              worker_.plan().sites[record_of(earlier).site]->source->place()));
}

bool Checker::writes_same_value(Stamp first, Stamp second, size_t granule) const {
  const Plan& plan = worker_.plan();
  const auto value = [&](Stamp stamp) -> const std::byte* {
    const Record& record = record_of(stamp);
    const Op& op = *plan.sites[record.site];
    if (op.opcode != Opcode::st) return nullptr;
    const int lanes = plan.geometry.lanes, lane = static_cast<int>(stamp & thread_bits) % lanes;
    const size_t at = (granule << granule_shift_) - address_of(record, op, lane),
                 size = op.type.bytes();
    return values_.data() + value_offsets_[stamp / tick - 1] + (at / size * lanes + lane) * size +
           at % size;
  };
  return value(first) && value(second) &&
         std::memcmp(value(first), value(second), plan.granule_bytes) == 0;
}

void Checker::refuse(const Access& access, std::string_view kind, std::string_view reason) const {
  const Op& op = access.op;
  worker_.raise(static_cast<int>(access.stamp & thread_bits), op,
                text("{}: it {} {} bytes at shared address {:#x}, which is {}", kind,
                     op.opcode == Opcode::ld     ? "reads"
                     : op.opcode == Opcode::atom ? "updates"
                                                 : "writes",
                     op.moved_bytes(), access.address, reason));
}

}  // namespace gpulib::cpu::simt
