#include <llvm/IR/MDBuilder.h>

#include "backends/cpu/simt/emit/emitter.hpp"

namespace gpulib::cpu::simt {

using Form = Shape::Form;

llvm::Type* Emitter::register_type(int reg) {
  const Type type = plan_.graph.registers[reg];
  return type == f32 || type == f64 ? b_.float_type(type.bits) : b_.getIntNTy(type.bits);
}

const Vals& Emitter::variables(int reg) {
  Vals& parts = variables_[reg];
  if (!parts.empty()) return parts;
  const Shape& shape = plan_.shape(reg);
  for (int i = 0; i < shape.scalar_count(geometry_.rows()); ++i) {
    parts.push_back(b_.variable(shape.form == Form::widened && i >= geometry_.rows()
                                    ? b_.getInt32Ty()
                                    : register_type(reg)));
  }
  if (shape.has_vector())
    parts.push_back(b_.variable(Builder::vector_of(
        shape.form == Form::indexed ? b_.getInt32Ty() : register_type(reg), lanes_)));
  return parts;
}

const Value& Emitter::read(int reg) {
  if (const Op* definition = plan_.registers[reg].invariant) {
    if (!invariants_.contains(reg)) {
      at_start([&] {
        definition->opcode == Opcode::parameter ? emit_parameter(*definition)
                                                : emit_pure(*definition);
      });
    }
    return invariants_.at(reg);
  }
  const Val origin = origin_of(reg);
  const auto [found, is_new] = values_.try_emplace(reg);
  Value& value = found->second;
  if (!is_new) return value;
  value.shape = plan_.shape(reg);
  for (const Val variable : variables(reg)) {
    const Val part = b_.load(Builder::held_type(variable), variable);
    if (part.is_vector()) {
      value.vector = part;
    } else {
      (std::ssize(value.bases) < geometry_.rows() ? value.bases : value.indices).push_back(part);
    }
  }
  if (origin) value.bases[0] = origin + value.bases[0];
  return value;
}

void Emitter::write(int reg, Value value, bool is_signed) {
  if (reg < 0) return;
  const Plan::Register& info = plan_.registers[reg];
  llvm::Type* type = register_type(reg);
  const auto fit = [&](Val part) {
    if (part.type()->getScalarType() == type) return part;
    const Val sized = part.resize(static_cast<int>(type->getScalarSizeInBits()), is_signed);
    return type->isFloatingPointTy() ? sized.as_float() : sized;
  };
  if (lanes_ == 1) value = Value::of_rows({value.vector ? value.vector : value.bases[0]});
  if (info.shape.form == Form::varying) {
    value = Value::of_vector(fit(to_vector(value)));
  } else {
    std::ranges::transform(value.bases, value.bases.begin(), fit);
    if (info.shape.form == Form::linear) value.bases.resize(geometry_.rows(), Val(value.bases[0]));
  }
  value.shape = info.shape;
  if (info.crossing >= 0 && !info.invariant) {
    Vals parts = value.bases;
    if (const Val origin = origin_of(reg)) parts[0] = parts[0] - origin;
    parts.append(value.indices);
    if (value.vector) parts.push_back(value.vector);
    if (std::ranges::binary_search(blended_, reg))
      parts[0] = select(flags(), parts[0], b_.load(parts[0].type(), variables(reg)[0]));
    for (size_t i = 0; i < parts.size(); ++i) {
      // LLVM's verifier would let a wider value overwrite the stack.
      if (parts[i].type()->getPrimitiveSizeInBits() !=
          Builder::held_type(variables(reg)[i])->getPrimitiveSizeInBits())
        fail(GPULIB_ERROR_INTERNAL, "a value does not fit its register");
      b_.store(parts[i], variables(reg)[i]);
    }
    dirty_.set(info.crossing);
  }
  (info.invariant ? invariants_ : values_)[reg] = std::move(value);
}

Val Emitter::spread(const Vals& rows, const Shape& steps) {
  const int row_lanes = geometry_.row_lanes;
  Vals pieces;
  for (const Val base : rows) pieces.push_back(base.splat(lanes_ / static_cast<int>(rows.size())));
  const Val bases = concatenate(pieces);
  return steps.stride == 0 ? bases : bases + b_.constants(bases.bits(), lanes_, [&](int lane) {
    return steps.step_to(lane % row_lanes);
  });
}

Val Emitter::to_vector(const Value& value) {
  const Shape& shape = value.shape;
  if (shape.form == Form::varying) return value.vector;
  if (shape.form <= Form::linear) return spread(value.bases, shape);
  const auto scaled = [&](Val index) { return index.resize(64, shape.is_signed) * shape.scale; };
  if (shape.form == Form::indexed) return spread(value.bases) + scaled(value.vector);
  Vals origins;
  for (size_t row = 0; row < value.bases.size(); ++row)
    origins.push_back(value.bases[row] - scaled(value.indices[row]));
  return spread(origins) + scaled(spread(value.indices, shape));
}

Operands Emitter::vector_operands(const Op& op) {
  Vals values;
  for (const Input& input : op.inputs)
    values.push_back(input.reg < 0 ? Val() : to_vector(read(input.reg)));
  return {b_, op, values, lanes_};
}

Val Emitter::saved_address(int reg, size_t part, bool is_vector, bool for_reading) {
  const Plan::Register& info = plan_.registers[reg];
  if (reg <= Graph::exchange64)
    return gang_field((for_reading ? offsetof(Gang, exchanged) : offsetof(Gang, published)) +
                      reg * sizeof(Gang::published[0]));
  if (is_vector)
    return b_.offset(fixed(b_.getPtrTy(), gang_, offsetof(Gang, vectors)), info.vector_offset);
  return b_.offset(fixed(b_.getPtrTy(), gang_, offsetof(Gang, groups) + offsetof(Group, scalars)),
                   8 * (info.first_scalar + static_cast<int64_t>(part)));
}

void Emitter::save(const RegisterSet& live, Val lane_flags) {
  const RegisterSet wanted = live & dirty_;
  for (size_t number = wanted.find_first(); number != RegisterSet::npos;
       number = wanted.find_next(number)) {
    const int reg = plan_.crossing_registers[number];
    const Vals& parts = variables(reg);
    for (size_t i = 0; i < parts.size(); ++i) {
      Val part = b_.load(Builder::held_type(parts[i]), parts[i]);
      const Val address = saved_address(reg, i, part.is_vector(), false);
      if (!part.is_vector()) {
        part = part.resize(
            std::max(part.bits(), 64));  // whole words, since groups are compared by them
      } else if (part.bits() == 1) {
        part = part.to_mask();
        if (lane_flags)
          part = (part & lane_flags.to_mask()) |
                 (b_.load(part.type(), address) & ~lane_flags.to_mask());
      } else if (lane_flags) {
        part = select(lane_flags, part, b_.load(part.type(), address));
      }
      b_.store(part, address);
    }
  }
}

void Emitter::restore(const RegisterSet& live) {
  for (size_t number = live.find_first(); number != RegisterSet::npos;
       number = live.find_next(number)) {
    const int reg = plan_.crossing_registers[number];
    const Vals& parts = variables(reg);
    for (size_t i = 0; i < parts.size(); ++i) {
      llvm::Type* type = Builder::held_type(parts[i]);
      const Val address = saved_address(reg, i, type->isVectorTy(), true);
      const bool is_flag = type->getScalarSizeInBits() == 1;
      const Val stored = b_.load(is_flag ? b_.getIntNTy(lanes_) : type, address);
      b_.store(!is_flag             ? stored
               : type->isVectorTy() ? stored.to_flags(lanes_)
                                    : stored.resize(1),
               parts[i]);
    }
  }
}

Value Emitter::thread_number_field(const std::function<Val(Val)>& of_number, int64_t stride,
                                   bool by_rows) {
  const Val gang = at_start([&] { return gang_index(); });
  // Knowing the range lets LLVM drop most checks on shared memory.
  if (!speculates_) {
    llvm::cast<llvm::LoadInst>(static_cast<llvm::Value*>(gang))
        ->setMetadata(llvm::LLVMContext::MD_range,
                      llvm::MDBuilder(b_.getContext())
                          .createRange(llvm::APInt(32, 0), llvm::APInt(32, geometry_.gangs)));
  }
  const Val first = gang * lanes_;
  if (!by_rows)
    return Value::of_vector(
        of_number(first.splat(lanes_) + b_.constants(32, lanes_, [](int lane) { return lane; })));
  Value value{.shape = {.form = Form::linear, .stride = stride}};
  for (int row = 0; row < geometry_.rows(); ++row)
    value.bases.push_back(of_number(first + row * geometry_.row_lanes));
  return value;
}

Value Emitter::special(Special which) {
  const auto word = [&](size_t offset) {
    return Value::of_rows({fixed(b_.getInt32Ty(), worker_, offset)});
  };
  const auto address = [&](size_t offset) {
    return Value::of_rows({fixed(b_.getInt64Ty(), worker_, offset)});
  };
  const auto axis = [&](Special x) {
    return 4 * (static_cast<size_t>(which) - static_cast<size_t>(x));
  };
  const auto below = [&](int extra) {
    return b_.constants(32, lanes_,
                        [&](int lane) { return (int64_t{1} << (lane % warp_size + extra)) - 1; });
  };
  const int pitch = geometry_.pitch, height = geometry_.block[1];
  const bool linear = geometry_.has_linear_rows(), rows_in_warps = geometry_.row_lanes <= warp_size;
  switch (which) {
    case Special::tid_x:
      return thread_number_field(
          [&](Val n) { return height * geometry_.block[2] == 1 ? n : n % pitch; }, 1, linear);
    case Special::tid_y:
      return thread_number_field(
          [&](Val n) { return geometry_.block[2] == 1 ? n / pitch : n / pitch % height; }, 0,
          linear);
    case Special::tid_z:
      return thread_number_field([&](Val n) { return n / (pitch * height); }, 0, linear);
    case Special::laneid:
      return thread_number_field([](Val n) { return n % warp_size; }, 1, rows_in_warps);
    case Special::warpid:
      return thread_number_field([](Val n) { return n / warp_size; }, 0, rows_in_warps);
    case Special::ctaid_x:
    case Special::ctaid_y:
    case Special::ctaid_z: return word(offsetof(WorkerState, block) + axis(Special::ctaid_x));
    case Special::nctaid_x:
    case Special::nctaid_y:
    case Special::nctaid_z: return word(offsetof(WorkerState, grid) + axis(Special::nctaid_x));
    case Special::lanemask_eq: return Value::of_vector(below(0) + 1);
    case Special::lanemask_lt: return Value::of_vector(below(0));
    case Special::lanemask_le: return Value::of_vector(below(1));
    case Special::lanemask_ge: return Value::of_vector(~below(0));
    case Special::lanemask_gt: return Value::of_vector(~below(1));
    case Special::smid: return word(offsetof(WorkerState, index));
    case Special::nsmid: return word(offsetof(WorkerState, workers));
    case Special::dynamic_shared_bytes: return word(offsetof(WorkerState, dynamic_shared_bytes));
    case Special::shared_bytes: return word(offsetof(WorkerState, shared_bytes));
    case Special::dynamic_shared_start:
      return Value::of_rows({b_.integer(32, plan_.graph.dynamic_shared_start)});
    case Special::stack_start: return Value::of_rows({b_.integer(32, plan_.graph.stack_start)});
    case Special::shared_window: return address(offsetof(WorkerState, shared));
    case Special::module_data: return address(offsetof(WorkerState, module_data));
    case Special::parameters: return address(offsetof(WorkerState, parameters));
    default:
      return Value::of_rows({b_.wrap(b_.CreateIntrinsic(llvm::Intrinsic::readcyclecounter, {})) >>
                             (which == Special::clock ? 0 : 32)});
  }
}

void Emitter::emit_pure(const Op& op) {
  if (op.opcode == Opcode::special) return write(op.results[0], special(op.special));
  const auto is_uniform = [&](const Input& input) {
    return input.reg < 0 || plan_.shape(input.reg).form == Form::uniform;
  };
  const bool uniform = std::ranges::all_of(op.inputs, is_uniform),
             extends = op.opcode == Opcode::cvt && op.type.is_signed();
  const Shape shape = op.results[0] < 0 ? Shape{.form = Form::varying} : plan_.shape(op.results[0]);
  const auto results = [&](const Operands& in) {
    Vals values = compute(op, in);
    if (values.size() < op.results.size()) reject(*op.source, "it has too many destinations");
    return values;
  };
  if (!uniform && shape.form == Form::varying) {
    const Vals values = results(vector_operands(op));
    for (size_t i = 0; i < op.results.size(); ++i)
      write(op.results[i], Value::of_vector(values[i]), extends);
    return;
  }

  // The bases are the op's results for its inputs' bases, with a varying index taken as 0.
  std::vector<Value> values(op.results.size(),
                            {.shape = uniform ? Shape{.form = Form::uniform} : shape});
  for (int row = 0; row < (uniform || shape.form == Form::uniform || shape.form == Form::indexed
                               ? 1
                               : geometry_.rows());
       ++row) {
    Vals bases;
    for (const Input& input : op.inputs) {
      bases.push_back(input.reg < 0                                  ? Val()
                      : plan_.shape(input.reg).form == Form::varying ? b_.integer(32, 0)
                                                                     : read(input.reg).base(row));
    }
    const Vals computed = results({b_, op, bases, 1});
    for (size_t i = 0; i < values.size(); ++i) values[i].bases.push_back(computed[i]);
  }
  if (!uniform && shape.form >= Form::widened) {
    const Value& source = read(op.inputs[index_source(plan_, op)].reg);
    if (shape.form == Form::widened)
      values[0].indices = source.shape.form == Form::linear ? source.bases : source.indices;
    for (Val& index : values[0].indices)
      index = index + shape.stride * (shape.flip - source.shape.flip);
    if (shape.form == Form::indexed) values[0].vector = source.vector.as_integer();
  }
  for (size_t i = 0; i < values.size(); ++i) write(op.results[i], std::move(values[i]), extends);
}

void Emitter::emit_op(const Op& op) {
  if (op.results.size() == 1 && op.results[0] >= 0 && plan_.registers[op.results[0]].invariant)
    return;
  // Reading comes first, so that it dominates whatever paths the op has.
  for (const Input& input : op.inputs) {
    if (input.reg >= 0) read(input.reg);
  }
  observe(op);
  switch (op.opcode) {
    case Opcode::parameter: return emit_parameter(op);
    case Opcode::ld:
    case Opcode::st: return emit_access(op);
    case Opcode::fence: {
      const auto scope = op.has("cta") ? llvm::SyncScope::SingleThread : llvm::SyncScope::System;
      return void(b_.CreateFence(op.has("acq_rel") ? llvm::AtomicOrdering::AcquireRelease
                                                   : llvm::AtomicOrdering::SequentiallyConsistent,
                                 scope));
    }
    case Opcode::shfl: return emit_shuffle(op);
    case Opcode::vote:
    case Opcode::elect: return emit_vote(op);
    case Opcode::activemask:
      return write(op.results[0], Value::of_vector(warp_bits(mask().resize(64))));
    default: return op.opcode <= Opcode::special ? emit_pure(op) : emit_served(op);
  }
}

}  // namespace gpulib::cpu::simt
