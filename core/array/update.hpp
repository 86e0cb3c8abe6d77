#pragma once

#include "core/array/box.hpp"
#include "core/array/storage.hpp"

namespace gpulib {

/// A write to nearly all of a large storage, whose value meanwhile holds only inside the box. A
/// light one waits until the next program is due, since that may be another which reads it, and the
/// two can then share a pass. Finishing one finishes all of its context's.
class Update final : public PendingWork {
 public:
  /// The box of `destination`, if it suits an update of `storage`.
  static std::optional<Box> find_box(const Layout& destination, const Storage& storage);
  /// `value` is a function of the position among the box's own.
  static void write(Storage& storage, const Box& box, Value value);

  const Box& box() const { return box_; }
  void finish() override;

 private:
  using Updates = boost::container::small_vector<Update*, 4>;

  Update(Storage& storage, Box box);
  bool may_wait() const;
  /// Those of `earlier` that this reads at its own positions.
  Updates find_companions(const Updates& earlier) const;
  /// Destroys the updates. The boxes of the others hold the first one's.
  static void run(const Updates& updates);
  void fill_around(const Box& done, const MemoryPtr& memory) const;

  Storage& storage_;
  Box box_;
  Value old_;  ///< the loads of the contents before
};

}  // namespace gpulib
