#include "core/array/lowering.hpp"

#include <algorithm>

#include "core/array/fold.hpp"
#include "core/array/formula.hpp"
#include "core/array/storage.hpp"
#include "core/base/diagnostics.hpp"
#include "core/base/hash.hpp"
#include "core/runtime/dispatch.hpp"

namespace gpulib {

using Kind = Node::Kind;

Lowering::Lowering(Context& context, const Layout& target, Positions positions)
    : context_(context) {
  context.finish_folds();
  context.finish_updates();
  const Layout merged = target.merged();
  extents_ = merged.rank() > 0 ? merged.shape : Dims{1};
  accesses_.push_back({Layout::packed(extents_).strides});
  accesses_.push_back({merged.rank() > 0 ? merged.strides : Dims{1}, target.offset});
  if (positions == Positions::of_target) accesses_[own_position] = accesses_[target_position];
}

int Lowering::store(const Value& value, const MemoryPtr& memory) {
  return output({GPULIB_OUTPUT_STORE, 0, 0, lower(value.re), lower(value.im), -1, -1}, memory,
                value.type(), target_position);
}

int Lowering::reduce(const Expr& value, int combine, DType result_type, const MemoryPtr& memory) {
  return output({GPULIB_OUTPUT_REDUCE, combine, 0, lower(value), -1, -1, -1}, memory, result_type,
                target_position);
}

int Lowering::scatter(const Value& value, const Expr& position, const Expr& condition, int combine,
                      const MemoryPtr& memory) {
  return output({GPULIB_OUTPUT_SCATTER, combine, 0, lower(value.re), lower(value.im),
                 lower(position), lower(condition)},
                memory, value.type(), -1);
}

int Lowering::output(gpulib_output output, const MemoryPtr& memory, DType type, int access) {
  output.operand = static_cast<int>(operands_.size());
  operands_.push_back({memory, type, access, true});
  outputs_.push_back(output);
  return output.operand;
}

int Lowering::input(const MemoryPtr& memory, DType type, int access) {
  auto found = std::ranges::find_if(operands_, [&](const Operand& operand) {
    return !operand.written && operand.memory == memory && operand.type == type &&
           operand.access == access;
  });
  if (found == operands_.end()) found = operands_.insert(found, {memory, type, access});
  return static_cast<int>(found - operands_.begin());
}

int Lowering::intern(const Access& access) {
  auto found = std::ranges::find(accesses_, access);
  if (found == accesses_.end()) found = accesses_.insert(found, access);
  return static_cast<int>(found - accesses_.begin());
}

// Field by field: copying a struct that was just written in pieces stalls the processor.
int Lowering::emit(int op, DType type, uint64_t slot, int a, int b, int c) {
  const auto read_by = [&](int argument) { return argument < 0 ? 0 : operands_read_[argument]; };
  const bool reads = (op == GPULIB_OP_LOAD || op == GPULIB_OP_GATHER) && slot < 64;
  operands_read_.push_back((reads ? 1ULL << slot : 0) | read_by(a) | read_by(b) | read_by(c));
  gpulib_instruction& instruction = instructions_.emplace_back();
  instruction.op = op;
  instruction.type = type;
  instruction.arguments[0] = a;
  instruction.arguments[1] = b;
  instruction.arguments[2] = c;
  instruction.slot = slot;
  return static_cast<int>(instructions_.size()) - 1;
}

int Lowering::emit_read(int op, const Node& load, int operand, int position) {
  const int result = emit(op, load.type, operand, position);
  instructions_[result].part = load.part;
  return result;
}

int Lowering::emit_scalar(DType type, Bits bits) {
  scalars_.push_back(bits);
  return emit(GPULIB_OP_SCALAR, type, scalars_.size() - 1);
}

int Lowering::lower(Node& node, int access) {
  if (node.is_uniform()) access = own_position;
  if (node.visit == visit_ && node.visit_key == access) return node.visit_result;
  const int result = lower_uncached(node, access);
  if (!node.is_leaf() && node.visit != visit_ && node.evaluations < UINT8_MAX) ++node.evaluations;
  node.visit = visit_;
  node.visit_key = access;
  node.visit_result = result;
  if (node.owner && !node.is_leaf() && access == own_position) {
    int64_t bytes = 0;
    for (uint64_t read = operands_read_[result]; read != 0; read &= read - 1) {
      bytes += size_of(operands_[std::countr_zero(read)].type);
    }
    intermediates_.push_back({&node, bytes});
  }
  return result;
}

[[gnu::always_inline]] inline int Lowering::lower_uncached(Node& node, int access) {
  switch (node.kind) {
    case Kind::constant: return emit(GPULIB_OP_CONSTANT, node.type, node.slot);
    case Kind::scalar: return emit_scalar(node.type, node.slot);
    case Kind::index: return position_value(access);
    case Kind::fold:  // it failed when it was first due
      compute_folds(context_, std::array{NodePtr(&node)});
      [[fallthrough]];
    case Kind::load: return load(node, access);
    case Kind::rotation: return rotate(node, access);
    case Kind::view: return lower(*node.arguments[0], through(access, *node.layout));
    case Kind::take: {
      const int position = lower(*node.arguments[1], access);
      return lower(*node.arguments[0], intern({{}, 0, position}));
    }
    case Kind::formula: return expand(node, access);
    case Kind::primitive: break;
  }
  const auto argument = [&](int i) {
    return node.arguments[i] ? lower(*node.arguments[i], access) : -1;
  };
  const int a = argument(0), b = argument(1), c = argument(2);
  return emit(node.op, node.type, node.slot, a, b, c);
}

int Lowering::expand(Node& node, int access) {
  auto found = std::ranges::find_if(expansions_, [&](const Expansion& earlier) {
    return earlier.access == access && earlier.node->formula == node.formula &&
           earlier.node->arguments == node.arguments;
  });
  if (found == expansions_.end()) {
    found = expansions_.insert(found, {&node, access, expanded_steps_.size()});
    expanded_steps_.resize(expanded_steps_.size() + node.formula->steps().size(), -1);
  }
  return expand_step(Expansion(*found), node.formula->result(node.part));
}

int Lowering::expand_step(const Expansion& expansion, int index) {
  if (index < 0) return -1;
  const size_t place = expansion.first_step + index;
  if (expanded_steps_[place] >= 0) return expanded_steps_[place];
  const Formula::Step& step = expansion.node->formula->steps()[index];
  const auto argument = [&](int i) { return expand_step(expansion, step.arguments[i]); };
  const int a = argument(0), b = argument(1), c = argument(2);
  const int result = step.kind == Formula::argument
                         ? lower(*expansion.node->arguments[step.slot], expansion.access)
                         : emit(step.kind == Kind::constant ? GPULIB_OP_CONSTANT : step.op,
                                step.type, step.slot, a, b, c);
  return expanded_steps_[place] = result;
}

int Lowering::rotate(Node& node, int access) {
  const Dims& shape = node.layout->shape;
  const auto seam = static_cast<int64_t>(node.slot);
  if (const auto linear = accesses_[access].instruction < 0 ? compose(access, node.layout->merged())
                                                            : std::nullopt) {
    const Layout index{extents_, linear->strides, linear->offset};
    const auto [lowest, highest] = index.extremes();
    if (highest < seam || lowest >= seam) {
      Access moved = accesses_[access];
      moved.offset += ((highest < seam ? shape[1] : 0) - seam) * shape[2];
      return lower(*node.arguments[0], intern(moved));
    }
    if (may_cut_ && cut_at(index, seam)) return lower(*node.arguments[0], access);
  }
  trace("cutting an expression: it is shifted circularly");
  node.owner ? node.owner->finish() : Storage(context_, node.layout->size(), Expr(&node)).finish();
  return load(node, access);
}

/// False unless `index` moves along just one dimension.
bool Lowering::cut_at(const Layout& index, int64_t seam) {
  int moving = -1;
  for (int d = 0; d < index.rank(); ++d) {
    if (index.strides[d] != 0 && index.shape[d] > 1 && std::exchange(moving, d) >= 0) return false;
  }
  if (!halves_.empty()) return true;
  const int64_t step = index.strides[moving];
  const int64_t count =
      (step > 0 ? seam - 1 - index.offset : index.offset - seam) / std::abs(step) + 1;
  const Access& target = accesses_[target_position];
  halves_.assign(2, {extents_, target.strides, target.offset});
  halves_[0].shape[moving] = count;
  halves_[1].shape[moving] -= count;
  halves_[1].offset += count * target.strides[moving];
  return true;
}

int Lowering::load(const Node& node, int access) {
  if (const int position = accesses_[access].instruction; position >= 0) {
    const int operand = input(node.memory, node.stored_type, -1);
    return emit_read(GPULIB_OP_GATHER, node, operand, position);
  }
  const int operand = input(node.memory, node.stored_type, access);
  int& loaded = operands_[operand].loaded[node.part];
  if (loaded < 0) loaded = emit_read(GPULIB_OP_LOAD, node, operand, -1);
  return loaded;
}

int Lowering::position_value(int access) {
  if (accesses_[access].instruction >= 0) return accesses_[access].instruction;
  const int operand = input(nullptr, GPULIB_INT64, access);
  int& loaded = operands_[operand].loaded[0];
  if (loaded < 0) loaded = emit(GPULIB_OP_INDEX, GPULIB_INT64, operand);
  return loaded;
}

int Lowering::through(int access, const Layout& view) {
  if (view.rank() == 0) return intern({Dims(extents_.size(), 0), view.offset});
  if (accesses_[access].instruction < 0) {
    if (const auto linear = compose(access, view)) return intern(*linear);
  }
  return computed_through(access, view);
}

void Lowering::split_dimension(int dimension, int64_t inner) {
  extents_[dimension] /= inner;
  extents_.insert(dimension + 1, inner);
  for (Access& access : accesses_) {
    if (access.instruction >= 0) continue;
    const int64_t stride = access.strides[dimension];
    access.strides.insert(dimension, stride * inner);
  }
}

// A position is a number whose digits are the view's indices. The composition is linear if no
// digit ever carries. A dimension that would run through several digits is split first.
std::optional<Lowering::Access> Lowering::compose(int access, const Layout& view) {
  const Dims place = Layout::packed(view.shape).strides;
  for (int k = view.rank() - 1; k > 0; --k) {
    for (int d = 0; d < std::ssize(extents_) && extents_.size() < GPULIB_MAX_RANK; ++d) {
      const int64_t step = std::abs(accesses_[access].strides[d]);
      if (step == 0 || place[k - 1] % step != 0) continue;
      const int64_t run = place[k - 1] / step;
      if (run > 1 && extents_[d] > run && extents_[d] % run == 0) split_dimension(d, run);
    }
  }
  const Layout outer{extents_, accesses_[access].strides, accesses_[access].offset};
  Access result{Dims(extents_.size(), 0), view.offset};
  for (int k = 0; k < view.rank(); ++k) {
    const Layout index = outer.digits(view.shape, k);
    for (int d = 0; d < index.rank(); ++d) result.strides[d] += index.strides[d] * view.strides[k];
    const auto [lowest, highest] = index.extremes();
    if (lowest < 0 || highest >= view.shape[k]) return std::nullopt;
    result.offset += index.offset * view.strides[k];
  }
  return result;
}

int Lowering::computed_through(int access, const Layout& view) {
  const auto apply = [&](int op, int a, int b) { return emit(op, GPULIB_INT64, 0, a, b); };
  int rest = position_value(access);
  int position = emit_scalar(GPULIB_INT64, view.offset);
  for (int k = view.rank() - 1; k >= 0; --k) {
    int index = rest;
    if (k > 0) {
      const int extent = emit_scalar(GPULIB_INT64, view.shape[k]);
      rest = apply(GPULIB_OP_DIV, rest, extent);
      index = apply(GPULIB_OP_SUB, index, apply(GPULIB_OP_MUL, rest, extent));
    }
    const int stride = emit_scalar(GPULIB_INT64, view.strides[k]);
    position = apply(GPULIB_OP_ADD, position, apply(GPULIB_OP_MUL, index, stride));
  }
  return intern({{}, 0, position});
}

std::pair<Address, Address> Lowering::address_range(const Operand& operand) const {
  const Address base = operand.memory->address();
  if (operand.access < 0) return {base, base + operand.memory->bytes()};
  const Access& access = accesses_[operand.access];
  const auto [lowest, highest] = Layout{extents_, access.strides, access.offset}.extremes();
  return {base + lowest * size_of(operand.type), base + (highest + 1) * size_of(operand.type)};
}

bool Lowering::races_with(int operand) const {
  const Operand& written = operands_[operand];
  const auto target = address_range(written);
  return std::ranges::any_of(operands_, [&](const Operand& read) {
    if (read.written || !read.memory) return false;
    const auto source = address_range(read);
    if (source.second <= target.first || target.second <= source.first) return false;
    return read.access < 0 || written.access < 0 || source != target ||
           size_of(read.type) != size_of(written.type) ||
           accesses_[read.access].strides != accesses_[written.access].strides;
  });
}

std::vector<Memory*> Lowering::read_in_step(int element_size) const {
  std::vector<Memory*> found;
  for (const Operand& operand : operands_) {
    if (operand.memory && !operand.written && operand.access == own_position &&
        size_of(operand.type) == element_size &&
        std::ranges::count(operands_, operand.memory, &Operand::memory) == 1) {
      found.push_back(operand.memory.get());
    }
  }
  return found;
}

void Lowering::run() {
  static constexpr std::array<int64_t, GPULIB_MAX_RANK> no_strides{};
  boost::container::small_vector<gpulib_dtype, 8> types;
  boost::container::small_vector<gpulib_operand, 8> operands;
  for (const Operand& operand : operands_) {
    gpulib_operand bound{0, 0, 0, no_strides.data()};
    if (operand.memory) {
      operand.memory->use(nullptr, operand.written);
      bound.address = operand.memory->address();
      bound.length = operand.memory->bytes() / size_of(operand.type);
    }
    if (operand.access >= 0) {
      bound.offset = accesses_[operand.access].offset;
      bound.strides = accesses_[operand.access].strides.data();
    }
    types.push_back(operand.type);
    operands.push_back(bound);
  }
  const Hash key = Hash().add_items(instructions_).add_items(outputs_).add_items(types);
  const auto count = [](const auto& items) { return static_cast<int32_t>(items.size()); };
  const gpulib_program program{{key.low, key.high}, instructions_.data(), outputs_.data(),
                               types.data(),        count(instructions_), count(outputs_),
                               count(types),        count(scalars_)};
  gpulib_program_run run{&program,        operands.data(), scalars_.data(),
                         extents_.data(), count(extents_), 0};
  for (int d = 0; d < run.rank && is_reduction(program); ++d) {
    if (accesses_[target_position].strides[d] == 0) run.reduced |= 1U << d;
  }
  if (logging()) {
    trace("{}: program {:.8} over {}: {}", context_.name(), key.hex(), describe(extents_),
          describe(program));
  }
  dispatch(context_, run);
}

}  // namespace gpulib
