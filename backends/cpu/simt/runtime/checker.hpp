// Finds a block's faults in the use of shared memory and barriers.
//
// Generated code only logs what it does. The log is replayed when the block ends, against a shadow
// of shared memory that holds each granule's last writer and two of its readers. Most blocks of a
// launch leave the same log, so one whose hash is known to be clean is not replayed. So that data
// changes the log less, a conditional update is first taken to have happened.
#pragma once

#include <unordered_set>

#include "backends/cpu/simt/runtime/arrivals.hpp"

namespace gpulib::cpu::simt {

class Checker {
 public:
  explicit Checker(Worker& worker);

  void begin_launch();
  void begin_block();
  // Each of these throws the first fault that it finds.
  void end_block();
  /// Replays the log and empties it. Races between the two sides of the cut are not seen.
  void empty_log();
  /// Call as these gangs are about to leave a barrier.
  void pass_barrier(std::span<Gang> gangs, uint64_t released, bool is_for_all);

 private:
  using Stamp = uint32_t;  ///< as in shadow.hpp
  struct Access {
    const Op& op;
    Stamp stamp;
    uint32_t address;
    bool writes;
  };
  struct Site {
    int records;  ///< the room that it takes in the log
    bool is_strong, releases, is_update;
  };
  /// When a warp last did each thing that orders accesses.
  struct Warp {
    Stamp barrier, warp_sync, release, acquire;
  };

  void clear_shadow();
  std::span<const Record> records() const;
  uint64_t hash_log() const;
  void replay(bool assumes_updates);
  void replay_accesses(const Record& record, const Op& op, Stamp time, bool writes);
  void replay_lane(const Access& access);
  void check_order(const Access& access, size_t granule, Stamp earlier, bool earlier_wrote);
  bool writes_same_value(Stamp first, Stamp second, size_t granule) const;
  const Record& record_of(Stamp stamp) const;
  uint32_t address_of(const Record& record, const Op& op, int lane) const;
  [[noreturn]] void refuse(const Access& access, std::string_view kind,
                           std::string_view reason) const;

  Worker& worker_;
  Pages log_, values_;
  std::vector<Site> sites_;  ///< the first is for barriers
  std::vector<Stamp> writers_, readers_, other_readers_;
  std::vector<uint32_t> value_offsets_;  ///< by place in the log, for stores
  std::array<Warp, max_lanes> warps_{};
  Stamp block_barrier_ = 0;
  int granule_shift_ = 0;
  bool was_emptied_ = false, depends_on_values_ = false, assumes_updates_ = false;
  std::unordered_set<uint64_t> clean_logs_;
  Arrivals arrivals_;
};

}  // namespace gpulib::cpu::simt
