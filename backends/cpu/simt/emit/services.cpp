#include <llvm/IR/IntrinsicsX86.h>

#include "backends/cpu/simt/emit/emitter.hpp"

namespace gpulib::cpu::simt {

Vals Emitter::serve(const Op& op, bool by_rows) {
  const Type type = op.type.is_float() && op.type.bits == slot_bits(op)
                        ? op.type
                        : Type{Type::Kind::bits, static_cast<uint8_t>(slot_bits(op))};
  Vals inputs;
  for (const Input& input : op.inputs)
    inputs.push_back(input.reg < 0 || (by_rows && inputs.empty()) ? Val()
                                                                  : to_vector(read(input.reg)));
  const Operands in(b_, op, inputs, lanes_);
  for (size_t i = by_rows ? 1 : 0; i < in.size(); ++i) {
    b_.store(in.get(i, i > 0 || !op.accesses_memory() ? type
                       : address_bits(op) == 32       ? u32
                                                      : u64),
             input_slot(i));
  }
  if (by_rows) {
    const Value& address = read(op.inputs[0].reg);
    for (size_t row = 0; row < address.bases.size(); ++row)
      b_.store(address.bases[row].resize(64),
               worker_field(offsetof(WorkerState, row_bases) + 8 * row));
    for (size_t row = 0; row < address.indices.size(); ++row)
      b_.store(address.indices[row], worker_field(offsetof(WorkerState, row_indices) + 4 * row));
  }
  llvm::Type *pointer = b_.getPtrTy(), *word = b_.getInt32Ty();
  const Val succeeded = b_.wrap(b_.CreateCall(
      llvm::FunctionType::get(word, {pointer, pointer, word, word, b_.getInt64Ty()}, false),
      b_.load(pointer, worker_field(offsetof(WorkerState, serve))),
      {worker_, gang_, b_.getInt32(op.site), b_.getInt32(by_rows), mask().resize(64)}));
  b_.require(not_equal(succeeded, 0), stopped_);
  return served_results(op);
}

Vals Emitter::served_results(const Op& op) {
  Vals results;
  for (size_t i = 0; i < op.results.size(); ++i) {
    results.push_back(b_.load(Builder::vector_of(element_type(op), lanes_), result_slot(i)));
  }
  return results;
}

void Emitter::emit_served(const Op& op) {
  const bool counts = op.opcode == Opcode::atom && op.has("add") && op.results.empty() &&
                      op.type.bits == 32 && !op.type.is_float();
  if (counts && op.space == Space::shared && full_ && lanes_ > 1) return emit_shared_count(op);
  const Vals results = serve(op, false);
  for (size_t i = 0; i < results.size(); ++i) write(op.results[i], Value::of_vector(results[i]));
}

Val Emitter::lane_ids() {
  return b_.constants(32, lanes_, [](int lane) { return lane % warp_size; });
}

Val Emitter::warp_bits(Val gang_mask) {
  Vals warps;
  for (int warp = 0; warp < lanes_ / warp_size; ++warp)
    warps.push_back(field(gang_mask, warp, warp_size).splat(warp_size));
  return concatenate(warps);
}

Val Emitter::permute_in_warps(Val values, Val sources) {
  const auto first_of_warp = [](int lane) { return lane - lane % warp_size; };
  if (auto* fixed_sources = llvm::dyn_cast<llvm::Constant>(static_cast<llvm::Value*>(sources))) {
    return values.pick(lanes_, [&](int lane) {
      return first_of_warp(lane) +
             static_cast<int>(
                 fixed_sources->getAggregateElement(lane)->getUniqueInteger().getZExtValue());
    });
  }
  if (target_isa() == Isa::avx512) {
    constexpr int half = warp_size / 2;
    Vals pieces;
    for (int lane = 0; lane < lanes_; lane += half) {
      const int warp = first_of_warp(lane);
      pieces.push_back(b_.wrap(b_.CreateIntrinsic(
          llvm::Intrinsic::x86_avx512_vpermi2var_d_512, {},
          {values.slice(warp, half), sources.slice(lane, half), values.slice(warp + half, half)})));
    }
    return concatenate(pieces);
  }
  const Val table = b_.variable(values.type());
  b_.store(values, table);
  const Val index = sources + b_.constants(32, lanes_, first_of_warp);
  return b_.gather(b_.getInt32Ty(),
                   b_.wrap(b_.CreateGEP(b_.getInt32Ty(), table, static_cast<llvm::Value*>(index))));
}

void Emitter::emit_shuffle(const Op& op) {
  const Operands in = vector_operands(op);
  // Registers that hold constants give constant permutations.
  const auto operand = [&](size_t i) {
    const int reg = op.inputs[i].reg;
    const auto constant = reg < 0 ? std::nullopt : plan_.shape(reg).constant;
    return constant ? lane_ids().like(*constant) : in.get(i, u32);
  };
  const Val lane = lane_ids(), step = operand(1) & 31, segment = operand(2) >> 8 & 31;
  const Val segment_start = lane & segment, limit = segment_start | (operand(2) & 31 & ~segment);
  const Val source = op.has("up")     ? lane - step
                     : op.has("down") ? lane + step
                     : op.has("bfly") ? lane ^ step
                                      : segment_start | (step & ~segment);
  const Val in_range =
      op.has("up") ? less_equal(limit, source, true) : less_equal(source, limit, true);
  const Val from = select(in_range, source, lane);
  Val result = permute_in_warps(in.get(0, u32), from);
  if (!full_) {
    // The ISA leaves an absent lane's value undefined. GPUs give 0, and programs rely on it.
    const Val live = b_.load(b_.getInt64Ty(), gang_field(offsetof(Gang, live)));
    const Val present = warp_bits(mask().resize(64)) | (in.get(3, u32) & warp_bits(live));
    result = select(not_equal(present >> from & 1, 0), result, result.like(0));
  }
  write(op.results[0], Value::of_vector(result));
  if (op.results.size() > 1) write(op.results[1], Value::of_vector(in_range));
}

void Emitter::emit_vote(const Op& op) {
  const Operands in = vector_operands(op);
  const Val live =
      full_ ? mask().resize(64) : b_.load(b_.getInt64Ty(), gang_field(offsetof(Gang, live)));
  const Val members = in.get(in.size() - 1, u32) & warp_bits(live);
  if (op.opcode == Opcode::elect) {
    const Val leader = members.call(llvm::Intrinsic::cttz, {b_.getFalse()});
    write(op.results[0], Value::of_vector(leader));
    return write(op.results.back(), Value::of_vector(equal(leader, lane_ids())));
  }
  const Val ballot = members & warp_bits(not_equal(in.get(0, u32), 0).to_mask().resize(64));
  const Val none = equal(ballot, 0), every = equal(ballot, members);
  write(op.results[0], Value::of_vector(op.has("ballot") ? ballot
                                        : op.has("all")  ? every
                                        : op.has("any")  ? ~none
                                                         : none | every));
}

}  // namespace gpulib::cpu::simt
