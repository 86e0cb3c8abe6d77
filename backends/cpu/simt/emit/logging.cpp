// The records that a checked kernel leaves for the Checker.
#include "backends/cpu/simt/emit/emitter.hpp"

namespace gpulib::cpu::simt {

void Emitter::observe(const Op& op) {
  if (op.tail_block >= 0) {
    b_.store(b_.integer(32, op.site), gang_field(offsetof(Gang, tail_site)));
    b_.store(mask().resize(64), gang_field(offsetof(Gang, tail_mask)));
  }
  if (!op.is_logged) return;
  if (!op.may_access_shared()) return append_record(op, mask(), {});
  const Value& address = read(op.inputs[0].reg);
  if (plan_.logs_by_row(op)) return append_record(op, mask(), address.bases);
  if (op.space == Space::shared) return append_record(op, mask(), {to_vector(address)});

  const Val shared = fixed(b_.getInt64Ty(), worker_, offsetof(WorkerState, shared));
  const Val places = to_vector(address).resize(64) - shared.splat(lanes_);
  const Val inside =
      less(places + (op.offset + shared_padding), places.like(shared_room + shared_padding))
          .to_mask() &
      mask();
  b_.either(
      not_equal(inside, 0) | b_.integer(1, op.is_strong()),
      [&] { return append_record(op, inside, {places}), Vals(); }, [] { return Vals(); });
}

void Emitter::append_record(const Op& op, Val lanes, const Vals& addresses) {
  const Val cursor = worker_field(offsetof(WorkerState, log));
  const Val record = b_.load(b_.getPtrTy(), cursor);
  const auto put = [&](Val value, size_t offset) {
    b_.store(value, b_.offset(record, static_cast<int64_t>(offset)));
  };
  const Val gang = b_.load(b_.getInt32Ty(), gang_field(offsetof(Gang, index)));
  put(gang.resize(64) << 32 | op.site, offsetof(Record, site));
  put(lanes.resize(64), offsetof(Record, mask));
  const bool by_row = addresses.empty() || plan_.logs_by_row(op);
  for (size_t row = 0; row < max_rows; ++row) {
    put(by_row && row < addresses.size() ? addresses[row].resize(32) : b_.integer(32, 0),
        offsetof(Record, rows) + 4 * row);
  }
  // Idle lanes hold garbage, which would make equal blocks look different.
  if (!by_row) {
    const Val places = addresses[0].resize(32);
    put(select(lanes.to_flags(lanes_), places, places.like(0)), sizeof(Record));
  }
  const Val next = b_.offset(record, sizeof(Record) + (by_row ? 0 : 4 * lanes_));
  b_.store(next, cursor);

  if (op.opcode == Opcode::st && op.may_access_shared()) {
    const Operands in = vector_operands(op);
    const Val values_cursor = worker_field(offsetof(WorkerState, logged_values));
    Val values = b_.load(b_.getPtrTy(), values_cursor);
    for (size_t i = 1; i < in.size(); ++i) {
      b_.store(in[i], values);
      values = b_.offset(values, int64_t{op.type.bytes()} * lanes_);
    }
    b_.store(values, values_cursor);
  }
  const Val has_room = less(next, fixed(b_.getPtrTy(), worker_, offsetof(WorkerState, log_limit)));
  b_.attempt(
      [&](llvm::BasicBlock* full) { return b_.require(has_room, full), Vals(); },
      [&] {
        const Val succeeded = b_.wrap(b_.CreateCall(
            llvm::FunctionType::get(b_.getInt32Ty(), {b_.getPtrTy()}, false),
            b_.load(b_.getPtrTy(), worker_field(offsetof(WorkerState, empty_log))), {worker_}));
        return b_.require(not_equal(succeeded, 0), stopped_), Vals();
      });
}

}  // namespace gpulib::cpu::simt
