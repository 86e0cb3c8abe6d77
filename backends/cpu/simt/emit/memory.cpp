// Loads and stores. Each has a fast path for addresses that follow a pattern and lie in the
// allocation that the instruction used last, and leaves everything else to C++.
#include <llvm/IR/IntrinsicsX86.h>

#include "backends/cpu/simt/emit/emitter.hpp"
#include "core/base/numbers.hpp"

namespace gpulib::cpu::simt {
namespace {

using Form = Shape::Form;
constexpr int word_bytes = 4, cache_line = 64;

/// Bit i of the result is bit i ^ flip.
Val flip_bits(Val mask, int flip) {
  for (int gap = 1; gap <= flip; gap *= 2) {
    const auto lower = static_cast<int64_t>(~0ULL / ((1ULL << gap) + 1));
    if (flip & gap) mask = (mask & lower) << gap | (mask >> gap & lower);
  }
  return mask;
}

/// For each bit of `mask`, `count` flags like it and then false ones up to `spacing`.
Val spaced_flags(Val mask, int count, int spacing) {
  if (spacing == 1 || target_isa() == Isa::sse2 ||
      llvm::isa<llvm::Constant>(static_cast<llvm::Value*>(mask))) {
    Vals parts(count, mask.to_flags(mask.bits()));
    parts.resize(spacing, parts[0].like(0));
    return interleave(parts);
  }
  // LLVM shuffles booleans slowly.
  Builder& b = mask.builder();
  const int run = std::min(mask.bits(), static_cast<int>(std::bit_floor(64U / spacing)));
  Vals pieces;
  for (int first = 0; first < mask.bits(); first += run) {
    const Val spread = b.wrap(b.CreateIntrinsic(
        llvm::Intrinsic::x86_bmi_pdep_64, {},
        {(mask >> first).resize(64), b.getInt64(low_bits(run * spacing) / low_bits(spacing))}));
    pieces.push_back((spread * low_bits(count)).to_flags(64).slice(0, run * spacing));
  }
  return concatenate(pieces);
}

}  // namespace

llvm::Type* Emitter::element_type(const Op& op) {
  const bool is_float = (op.type == f32 || op.type == f64) && op.type.bits == slot_bits(op);
  return is_float ? b_.float_type(op.type.bits) : b_.getIntNTy(slot_bits(op));
}

void Emitter::emit_parameter(const Op& op) {
  const Val parameters = fixed(b_.getPtrTy(), worker_, offsetof(WorkerState, parameters));
  llvm::Type* type = op.type.is_float() ? b_.float_type(op.type.bits) : b_.getIntNTy(op.type.bits);
  for (size_t i = 0; i < op.results.size(); ++i) {
    write(op.results[i], Value::of_rows({fixed(type, parameters, op.offset + i * op.type.bytes())}),
          op.type.is_signed());
  }
}

Val Emitter::window_field(const Op& op, size_t field) {
  const Val windows = fixed(b_.getPtrTy(), worker_, offsetof(WorkerState, windows));
  const size_t offset = op.window * sizeof(Window) + field;
  return speculates_ && op.restarts
             ? fixed(b_.getInt64Ty(), windows, offset)
             : b_.load(b_.getInt64Ty(), b_.offset(windows, static_cast<int64_t>(offset)));
}

Val Emitter::within_range(const Op& op, Val address) {
  if (op.space != Space::shared) {
    if (speculates_ && op.restarts) return within_fixed_window(op, address);
    const auto part = [&](size_t field) { return window_field(op, field).splat(address.lanes()); };
    const Val inside =
        less(address - part(offsetof(Window, first)), part(offsetof(Window, places)));
    return plan_.graph.is_checked ? inside & equal((address + op.offset) % op.access_bytes(), 0)
                                  : inside;
  }
  // The low bits of the offset are left out, so that one test serves for neighbouring accesses.
  const Val bytes = plan_.graph.uses_dynamic_shared
                        ? fixed(b_.getInt32Ty(), worker_, offsetof(WorkerState, shared_bytes))
                        : b_.integer(32, plan_.graph.static_shared_bytes);
  return less(address + ((op.offset & -shared_slack) + 2 * int64_t{shared_slack}),
              (bytes + 2 * shared_slack).splat(address.lanes()));
}

void Emitter::stand_in_for_idle_rows(Rows& rows) {
  if (full_ || rows.starts.size() == 1) return;
  const auto is_active = [&](int row) { return not_equal(field(mask(), row, rows.lanes), 0); };
  const int count = static_cast<int>(rows.starts.size());
  Val active_start = rows.starts[0];
  for (int row = 1; row < count; ++row)
    active_start = select(is_active(row), rows.starts[row], active_start);
  for (int row = 0; row < count; ++row) {
    rows.starts[row] = select(is_active(row), rows.starts[row], active_start);
    if (!rows.valid.empty()) rows.valid[row] = rows.valid[row] | ~is_active(row);
  }
}

std::optional<Emitter::Rows> Emitter::static_rows(const Op& op, const Value& address) {
  const Shape& shape = address.shape;
  const bool widened = shape.form == Form::widened;
  Rows rows{{}, lanes_ / static_cast<int>(address.bases.size()), shape.lane_step(), {}, shape.flip};
  if (rows.stride == 0 ? op.opcode == Opcode::ld && !plan_.loads_by_row(op)
                       : !op.is_dense(rows.stride))
    return std::nullopt;
  if (plan_.graph.is_checked && rows.stride % op.access_bytes() != 0) return std::nullopt;
  if (address.bases[0].bits() < address_bits(op) && rows.stride != 0) return std::nullopt;
  for (const Val base : address.bases) {
    const Val first = base.resize(address_bits(op));
    rows.starts.push_back(rows.flip == 0 ? first : first - rows.stride * rows.flip);
  }
  for (size_t row = 0; widened && address_bits(op) == 64 && row < address.indices.size(); ++row) {
    const Val first = address.indices[row] - shape.stride * shape.flip;
    const int64_t travel = shape.stride * (rows.lanes - 1);
    const int64_t lowest = shape.is_signed ? INT32_MIN : 0,
                  highest = shape.is_signed ? INT32_MAX : UINT32_MAX;
    rows.valid.push_back(travel > 0
                             ? less_equal(first, first.like(highest - travel), shape.is_signed)
                             : less_equal(first.like(lowest - travel), first, shape.is_signed));
  }
  return rows;
}

Emitter::Rows Emitter::contiguous_rows(const Op& op, const Value& address,
                                       llvm::BasicBlock* otherwise) {
  const bool indexed = address.shape.form == Form::indexed;
  const Val index = indexed ? address.vector : address.vector.resize(address_bits(op));
  const int64_t step = op.access_bytes() / (indexed ? address.shape.scale : 1);
  Rows rows{{}, std::min(tested_lanes, geometry_.row_lanes), op.access_bytes(), {}};
  const Val origins = index - b_.constants(index.bits(), lanes_,
                                           [&](int lane) { return step * (lane % rows.lanes); });
  Vals firsts, expected;
  for (int row = 0; row < lanes_ / rows.lanes; ++row) {
    const Val lane = full_ ? b_.integer(32, 0)
                           : field(mask(), row, rows.lanes)
                                     .call(llvm::Intrinsic::cttz, {b_.getFalse()})
                                     .resize(32) %
                                 rows.lanes;
    firsts.push_back(origins.slice(row * rows.lanes, rows.lanes).lane(lane));
    expected.push_back(firsts.back().splat(rows.lanes));
  }
  const Val differs = not_equal(origins, concatenate(expected));
  b_.require(~any(full_ ? differs : differs & flags()), otherwise);
  for (const Val first : firsts) {
    rows.starts.push_back(indexed ? (address.bases[0] + first.resize(64, address.shape.is_signed) *
                                                            address.shape.scale)
                                        .resize(address_bits(op))
                                  : first);
    if (indexed)
      rows.valid.push_back(
          less_equal(first, first + step * (rows.lanes - 1), address.shape.is_signed));
  }
  return rows;
}

// The next blocks along x usually carry on where this one's rows end.
void Emitter::prefetch(const Op& op, const Rows& rows, Val pointer) {
  constexpr int blocks_ahead = 4, max_distance = 2048;
  if (op.space == Space::shared || rows.stride == 0) return;
  const int64_t distance =
      std::min<int64_t>(rows.stride * geometry_.block[0] * blocks_ahead, max_distance);
  for (int64_t at = 0; at < rows.stride * rows.lanes; at += cache_line)
    b_.prefetch(b_.offset(pointer, distance + at));
}

void Emitter::store_row(const Op& op, const Rows& rows, Val pointer, const Vals& parts,
                        Val lane_flags) {
  // No other thread has this shared memory, and a load cannot be served from a masked store.
  if (op.space == Space::shared && lane_flags) {
    const Val value = interleave(parts);
    return b_.store(select(lane_flags, value, b_.load(value.type(), pointer)), pointer);
  }
  // Each branch interleaves for itself: LLVM passes a vector of odd length between blocks by lanes.
  const auto cached = [&] {
    prefetch(op, rows, pointer);
    b_.store(interleave(parts), pointer, lane_flags);
    return Vals();
  };
  if (!op.streams || !is_for_whole_gangs_ || rows.stride != op.access_bytes())
    return void(cached());
  // Narrow stores suit more addresses, but would make LLVM shuffle structs in narrow pieces too.
  const int alignment = op.element_count() > 1 ? vector_bytes() : 16;
  const auto launch_field = [&](size_t offset) { return fixed(b_.getInt64Ty(), worker_, offset); };
  const Val bytes = minimum(launch_field(offsetof(WorkerState, threads)) * rows.stride,
                            window_field(op, offsetof(Window, places)));
  Val suits = less(launch_field(offsetof(WorkerState, cached_bytes)), bytes) &
              b_.is_aligned(pointer, alignment);
  if (!full_) suits = suits & equal(mask(), -1);
  b_.either(
      suits, [&] { return b_.stream(interleave(parts), pointer, alignment), Vals(); }, cached);
}

Vals Emitter::access_row(const Op& op, const Rows& rows, int row, Val pointer, const Vals& stored) {
  const int count = op.element_count(), size = op.type.bytes();
  Vals loaded;
  if (stored.empty()) prefetch(op, rows, pointer);
  if (rows.stride == 0) {
    for (int i = 0; i < count; ++i) {
      const Val element = b_.offset(pointer, int64_t{i} * size);
      if (stored.empty()) {
        loaded.push_back(b_.load(element_type(op), element));
      } else {
        b_.store(stored[i].lane(first_lane()), element);
      }
    }
    return loaded;
  }
  const auto spacing = static_cast<int>(rows.stride / size);
  const Val active = flip_bits(field(mask(), row, rows.lanes), rows.flip);
  const Val lane_flags =
      full_ && (stored.empty() || spacing == count) ? Val() : spaced_flags(active, count, spacing);
  if (stored.empty()) {
    const Val wide = b_.load(Builder::vector_of(element_type(op), spacing * rows.lanes), pointer,
                             op.space == Space::shared ? Val() : lane_flags);
    for (int i = 0; i < count; ++i)
      loaded.push_back(
          wide.pick(rows.lanes, [&](int lane) { return (lane ^ rows.flip) * spacing + i; }));
    return loaded;
  }
  Vals parts;
  for (int i = 0; i < spacing; ++i) {
    parts.push_back(stored[std::min(i, count - 1)].pick(
        rows.lanes, [&](int place) { return row * rows.lanes + (place ^ rows.flip); }));
  }
  store_row(op, rows, pointer, parts, lane_flags);
  return loaded;
}

/// A load gives, for each element, a vector; or with a stride of 0, a scalar for each row.
Vals Emitter::access_rows(const Op& op, Rows rows, const Vals& stored,
                          llvm::BasicBlock* otherwise) {
  stand_in_for_idle_rows(rows);
  Val allowed = b_.integer(1, 1);
  for (const Val valid : rows.valid) allowed = allowed & valid;
  for (const Val start : rows.starts) allowed = allowed & within_range(op, start);
  if (otherwise) b_.require(allowed, otherwise);

  std::vector<Vals> by_element(stored.empty() ? op.element_count() : 0);
  for (int row = 0; row < std::ssize(rows.starts); ++row) {
    const Vals loaded = access_row(op, rows, row, host_pointer(op, rows.starts[row]), stored);
    for (size_t i = 0; i < loaded.size(); ++i) by_element[i].push_back(loaded[i]);
  }
  Vals results;
  for (const Vals& pieces : by_element)
    rows.stride == 0 ? results.append(pieces) : results.push_back(concatenate(pieces));
  return results;
}

Vals Emitter::gather(const Op& op, const Value& address, llvm::BasicBlock* otherwise) {
  // Only words can be gathered; the bytes after a narrower element must be readable too.
  llvm::Type* type = op.type.bytes() < word_bytes ? b_.getInt32Ty() : element_type(op);
  const Val addresses = to_vector(address).resize(address_bits(op));
  const Val inside = within_range(op, addresses);
  b_.require(full_ ? all(inside) : ~any(~inside & flags()), otherwise);

  // A base and 32-bit indices make a gather of twice as many lanes as whole addresses do.
  const Shape& shape = address.shape;
  const bool by_index = shape.form == Form::indexed && shape.is_signed && shape.scale > 0 &&
                        op.space != Space::shared;
  Vals results;
  for (int i = 0; i < op.element_count(); ++i) {
    const int64_t offset = op.offset + int64_t{i} * op.type.bytes();
    Val pointers;
    if (op.space == Space::shared) {
      pointers = b_.offset(fixed(b_.getPtrTy(), worker_, offsetof(WorkerState, shared)),
                           addresses + offset);
    } else if (by_index) {
      pointers = b_.wrap(b_.CreateGEP(llvm::ArrayType::get(b_.getInt8Ty(), shape.scale),
                                      b_.pointer(address.bases[0] + offset),
                                      static_cast<llvm::Value*>(address.vector)));
    } else {
      pointers = b_.pointer(addresses + offset);
    }
    const Val words = b_.gather(type, pointers, flags());
    results.push_back(op.type.bytes() < word_bytes ? words.resize(op.type.bits) : words);
  }
  return results;
}

bool Emitter::may_be_contiguous(const Op& op, const Value& address) const {
  const Shape& shape = address.shape;
  const bool steps_evenly =
      shape.form == Form::varying
          ? address.vector.bits() >= address_bits(op)
          : shape.form == Form::indexed && shape.scale > 0 && op.access_bytes() % shape.scale == 0;
  return steps_evenly && plan_.registers[op.inputs[0].reg].follows_threads;
}

Vals Emitter::access_varying(const Op& op, const Value& address, const Vals& stored,
                             llvm::BasicBlock* otherwise) {
  if (!may_be_contiguous(op, address)) return gather(op, address, otherwise);
  return b_.attempt(
      [&](llvm::BasicBlock* scattered) {
        return access_rows(op, contiguous_rows(op, address, scattered), stored, scattered);
      },
      [&] {
        return stored.empty() ? gather(op, address, otherwise)
                              : access_lanes(op, address, stored, otherwise);
      });
}

void Emitter::emit_access(const Op& op) {
  if (op.space == Space::local) return emit_local_access(op);
  const Value address = read(op.inputs[0].reg);
  const bool loads = op.opcode == Opcode::ld, by_row = loads && plan_.loads_by_row(op);
  std::optional<Rows> rows = address.shape.has_vector() ? std::nullopt : static_rows(op, address);
  // Several rows that each write one place would need a test of whether each is active.
  if (rows && !loads && rows->stride == 0 && rows->starts.size() > 1) rows.reset();
  Vals stored;
  if (!loads) {
    const Operands in = vector_operands(op);
    for (size_t i = 1; i < in.size(); ++i) stored.push_back(in[i]);
  }
  const bool orders = op.orders_memory();
  if (orders)
    b_.CreateFence(llvm::AtomicOrdering::SequentiallyConsistent, llvm::SyncScope::SingleThread);

  const auto fast = [&](llvm::BasicBlock* otherwise) {
    return rows ? access_rows(op, *rows, stored, otherwise)
                : access_varying(op, address, stored, otherwise);
  };
  const auto slow = [&] {
    const Vals vectors = serve(op, rows.has_value());
    if (!by_row) return vectors;
    Vals scalars;
    for (const Val vector : vectors) {
      for (int row = 0; row < std::ssize(rows->starts); ++row)
        scalars.push_back(vector.lane(row * rows->lanes));
    }
    return scalars;
  };
  Vals results;
  // A gather takes as long for one lane as for all, and a masked block often has few.
  const bool lane_by_lane =
      !may_be_contiguous(op, address) && (!loads || (region_mask_ && !address.shape.has_vector()));
  if ((!rows && op.type.bits > 64) || op.is_indivisible()) {
    results = slow();
  } else if (!rows && lane_by_lane) {
    results = b_.attempt(
        [&](llvm::BasicBlock* otherwise) { return access_lanes(op, address, stored, otherwise); },
        slow);
  } else if (rows && op.space == Space::shared) {
    // Failing this test is always a fault, so there is no way back, and no need to test twice.
    std::vector<llvm::Value*> tested(address.bases.begin(), address.bases.end());
    tested.push_back(b_.getInt64((op.offset & -shared_slack) + rows->flip));
    llvm::BasicBlock* fault = checked_shared_.insert(tested).second ? b_.block() : nullptr;
    results = fast(fault);
    if (fault) {
      const llvm::IRBuilderBase::InsertPointGuard guard(b_);
      b_.SetInsertPoint(fault);
      serve(op, true);
      b_.CreateBr(stopped_);
    }
  } else if (speculates_ && op.loads_ahead) {
    b_.require(within_range(op, rows->starts[0]), restart());
    results = loaded_ahead_.at(op.site);
  } else if (speculates_ && op.restarts) {
    results = fast(restart());
  } else {
    results = b_.attempt(fast, slow);
  }

  if (orders)
    b_.CreateFence(llvm::AtomicOrdering::SequentiallyConsistent, llvm::SyncScope::SingleThread);
  const size_t parts = by_row ? rows->starts.size() : 1;
  for (size_t i = 0; i < op.results.size(); ++i) {
    write(op.results[i],
          by_row ? Value::of_rows({results.begin() + i * parts, results.begin() + (i + 1) * parts})
                 : Value::of_vector(results[i]),
          op.type.is_signed());
  }
}

// Each word of an address that all lanes share is one vector; other addresses gather their words.
void Emitter::emit_local_access(const Op& op) {
  const Value address = read(op.inputs[0].reg);
  const bool uniform = address.shape.form == Form::uniform;
  const int size = op.type.bytes(), words = std::max(size / word_bytes, 1);
  const auto fast = [&](llvm::BasicBlock* otherwise) {
    const Val start = (uniform ? address.bases[0] : to_vector(address)).resize(32) + op.offset;
    const Val outside =
        ~less(start,
              start.like(std::max<int64_t>(plan_.graph.local_bytes - op.access_bytes() + 1, 0))) |
        not_equal(start % std::min(size, word_bytes), 0);
    b_.require(uniform ? ~outside : ~any(full_ ? outside : outside & flags()), otherwise);
    const Val memory = fixed(b_.getPtrTy(), gang_, offsetof(Gang, local));
    Vals results;
    for (int i = 0; i < op.element_count(); ++i) {
      const Val at = start + i * size, shift = (at % word_bytes * 8).splat(lanes_);
      Vals parts;
      for (int word = 0; word < words; ++word) {
        Val index = (at / word_bytes + word) * lanes_;
        if (!uniform) index = index + b_.constants(32, lanes_, [](int lane) { return lane; });
        const Val pointer =
            b_.wrap(b_.CreateGEP(b_.getInt32Ty(), memory, static_cast<llvm::Value*>(index)));
        const Val held = uniform ? b_.load(Builder::vector_of(b_.getInt32Ty(), lanes_), pointer)
                                 : b_.gather(b_.getInt32Ty(), pointer, flags());
        if (op.opcode == Opcode::ld) {
          parts.push_back(size < word_bytes ? (held >> shift).resize(8 * size) : held);
          continue;
        }
        const Val value = vector_operands(op)[1 + i];
        const Val updated =
            size >= word_bytes
                ? field(value, word, 32)
                : (held & ~(held.like((1 << 8 * size) - 1) << shift)) | value.resize(32) << shift;
        b_.store(full_ ? updated : select(flags(), updated, held), pointer);
      }
      if (op.opcode == Opcode::ld)
        results.push_back(op.type.is_float() ? pack(parts).as_float() : pack(parts));
    }
    return results;
  };
  const auto slow = [&] { return serve(op, uniform); };
  const Vals results = (uniform || op.opcode == Opcode::ld) && !plan_.graph.is_checked
                           ? b_.attempt(fast, slow)
                           : slow();
  for (size_t i = 0; i < results.size(); ++i)
    write(op.results[i], Value::of_vector(results[i]), op.type.is_signed());
}

}  // namespace gpulib::cpu::simt
