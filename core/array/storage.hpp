#pragma once

#include "core/array/expr.hpp"

namespace gpulib {

class Update;

/// The flat contents that an array and its views share: in memory, or a pending expression.
class Storage final : public PendingWork, public Counted<Storage>, public Recycled<Storage> {
 public:
  Storage(Context& context, int64_t count, Value value);
  Storage(Context& context, int64_t count, DType dtype, MemoryPtr memory);
  ~Storage() override;

  Context& context() const { return context_; }
  DType dtype() const { return dtype_; }
  int64_t count() const { return count_; }
  int64_t bytes() const { return count_ * size_of(dtype_); }
  bool is_pending() const { return !memory_; }
  bool is_exposed() const { return memory_ && memory_->exposed; }

  /// The contents now; later writes do not change what it stands for. `reused` says that the
  /// reader will not visit each position exactly once.
  const Value& read(bool reused);
  /// Likewise for a reader that visits only the positions of `view`, which is not empty.
  const Value& read_part(const Layout& view);

  /// The memory, computed if need be.
  const MemoryPtr& memory();
  /// The memory, after computing every pending expression that reads it. All writes come through
  /// here.
  const MemoryPtr& memory_for_writing();
  /// Memory that the caller will overwrite whole: the old contents are neither computed nor kept.
  MemoryPtr memory_for_replacing();
  /// Marks the memory as known outside the library, which ends laziness for it.
  const MemoryPtr& expose();

  /// Replaces the whole contents, which must not be exposed.
  void rebind(Value value);
  void rebind(MemoryPtr memory);
  /// Takes over memory that holds the pending value.
  void adopt(MemoryPtr memory);

  /// Computes the contents now if they could change before they are needed.
  void settle_if_volatile();

  void finish() override;
  bool holds_orphaned_memory() override;

 private:
  friend class Update;

  struct Result {
    Storage* storage;
    int operand;
    MemoryPtr memory;
  };
  using Results = boost::container::small_vector<Result, 2>;

  void run_in_parts(std::vector<Layout> parts, const Results& results);
  void disown();
  bool has_readers() const;
  bool is_read_by(const PendingWork& work, uint64_t visit) const;
  bool any_part_loads(uint64_t visit, const std::function<bool(const Node&)>& wanted) const;
  using Loads = boost::container::small_vector<const Node*, 8>;
  /// The loads that go once this is computed and `also` is dropped.
  Loads freed_loads(const Value& also = {}) const;
  /// Whether nothing but this value and `loads` itself refers to the memory that those read.
  bool is_last_to_read(const Value& loads) const;
  /// One of the candidates that nothing will refer to once this is computed, and that fits it.
  MemoryPtr reusable(const std::vector<Memory*>& candidates, long other_references) const;

  Context& context_;
  int64_t count_;
  DType dtype_;
  Value value_;
  MemoryPtr memory_;
  std::unique_ptr<Update> update_;
};

}  // namespace gpulib
