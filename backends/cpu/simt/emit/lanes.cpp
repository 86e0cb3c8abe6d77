// Accesses that follow no useful pattern, done one lane after another.
#include "backends/cpu/simt/emit/emitter.hpp"

namespace gpulib::cpu::simt {

Val Emitter::input_slot(size_t index) {
  return worker_field(offsetof(WorkerState, inputs) + index * WorkerState::slot_bytes);
}

Val Emitter::result_slot(size_t index) {
  return worker_field(offsetof(WorkerState, results) + index * WorkerState::slot_bytes);
}

Val Emitter::host_pointer(const Op& op, Val address) {
  if (op.space != Space::shared) return b_.offset(b_.pointer(address), op.offset);
  const Val shared = fixed(b_.getPtrTy(), worker_, offsetof(WorkerState, shared));
  return b_.offset(b_.offset(shared, (address + (op.offset & -shared_slack)).resize(64, true)),
                   op.offset & (shared_slack - 1));
}

// If a lane fails its test, C++ does them all again, which does no harm.
Vals Emitter::access_lanes(const Op& op, const Value& address, const Vals& stored,
                           llvm::BasicBlock* otherwise) {
  const int bits = address_bits(op), size = op.type.bytes();
  const bool is_formula = address.shape.form == Shape::Form::linear && address.shape.flip == 0 &&
                          address.bases.size() == 1 && address.bases[0].bits() == bits;
  if (!is_formula) b_.store(to_vector(address).resize(bits), input_slot(0));
  for (size_t i = 0; i < stored.size(); ++i) b_.store(stored[i], input_slot(1 + i));
  b_.for_each_bit(mask(), [&](Val lane) {
    const auto own = [&](Val slot, int bytes) { return b_.offset(slot, lane.resize(64) * bytes); };
    const Val place = is_formula ? address.bases[0] + lane.resize(bits) * address.shape.stride
                                 : b_.load(b_.getIntNTy(bits), own(input_slot(0), bits / 8));
    b_.require(within_range(op, place), otherwise);
    for (int i = 0; i < op.element_count(); ++i) {
      Val from = b_.offset(host_pointer(op, place), int64_t{i} * size),
          to = own(stored.empty() ? result_slot(i) : input_slot(1 + i), size);
      if (!stored.empty()) std::swap(from, to);
      b_.store(b_.load(b_.getIntNTy(op.type.bits), from), to);
    }
  });
  return served_results(op);
}

// Counting in shared memory is common enough to spare it the call and the test of each lane.
void Emitter::emit_shared_count(const Op& op) {
  constexpr int unrolled = 16;
  const Operands in = vector_operands(op);
  const Val places = in.get(0, u32) + op.offset, amounts = in.get(1, u32);
  const auto count = [&] {
    const Val shared = fixed(b_.getPtrTy(), worker_, offsetof(WorkerState, shared));
    const bool is_constant = op.inputs[1].reg < 0;
    b_.store(places, input_slot(0));
    if (!is_constant) b_.store(amounts, input_slot(1));
    b_.for_each_bit(b_.integer(32, (1 << lanes_ / unrolled) - 1), [&](Val turn) {
      for (int i = 0; i < unrolled; ++i) {
        const auto lane_of = [&](int slot) {
          return b_.load(
              b_.getInt32Ty(),
              b_.offset(b_.offset(input_slot(slot), turn.resize(64) * (4 * int64_t{unrolled})),
                        int64_t{4} * i));
        };
        const Val target = b_.offset(shared, lane_of(0).resize(64));
        b_.store(b_.load(b_.getInt32Ty(), target) + (is_constant ? amounts.lane(0) : lane_of(1)),
                 target);
      }
    });
    return Vals();
  };
  const Val words = fixed(b_.getInt32Ty(), worker_, offsetof(WorkerState, shared_bytes)) >> 2;
  b_.either(all(less(places >> 2 | places << 30, words.splat(lanes_))), count,
            [&] { return serve(op, false); });
}

}  // namespace gpulib::cpu::simt
