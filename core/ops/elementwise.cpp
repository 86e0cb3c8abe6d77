#include "core/ops/elementwise.hpp"

#include <algorithm>
#include <atomic>
#include <boost/container/static_vector.hpp>

#include "core/array/formula.hpp"
#include "core/ops/creation.hpp"

namespace gpulib {
namespace {

using Operands = Operation::Operands;

constexpr std::array table = {
#define UNARY(name, standard_name, operands) \
  Operation{#name, #standard_name, Operands::operands, build::name, nullptr},
#define BINARY(name, standard_name, operands) \
  Operation{#name, #standard_name, Operands::operands, nullptr, build::name},
    GPULIB_UNARY_OPERATIONS(UNARY) GPULIB_BINARY_OPERATIONS(BINARY)};

bool takes(Operands operands, DType type) {
  switch (operands) {
    case Operands::number: return type != GPULIB_BOOL;
    case Operands::real:
    case Operands::floating: return !is_complex(type);
    case Operands::ordinary: return is_integer(type) || is_floating(type);
    case Operands::bits: return !is_inexact(type);
    case Operands::integer: return is_integer(type);
    default: return true;
  }
}

DType working_type(Op op, DType promoted) {
  const Operation& operation = table[static_cast<int>(op)];
  if (!takes(operation.operands, promoted)) {
    fail(GPULIB_ERROR_TYPE, "{} is not defined for {}", operation.standard_name, name_of(promoted));
  }
  if (op == Op::div && !is_inexact(promoted)) return GPULIB_FLOAT64;
  if (operation.operands == Operands::inexact || operation.operands == Operands::floating)
    return inexact_type(promoted);
  return operation.operands == Operands::truth ? GPULIB_BOOL : promoted;
}

/// `y` is empty for a unary operation.
Value compute(Op op, const Value& x, const Value& y = {}) {
  const Operation& operation = table[static_cast<int>(op)];
  const auto build = [&](const Value& a, const Value& b) {
    return operation.unary ? operation.unary(a) : operation.binary(a, b);
  };
  // Never freed, since exit handlers may still compute.
  static std::array<std::array<std::atomic<const Formula*>, dtype_count>, table.size()> formulas;
  std::atomic<const Formula*>& known = formulas[static_cast<int>(op)][x.type()];
  const Formula* formula = known;
  if (!formula) {
    auto recorded = std::make_unique<Formula>(x.type(), build);
    if (known.compare_exchange_strong(formula, recorded.get())) formula = recorded.release();
  }
  return formula->weight() > 1 ? (*formula)(x, y) : build(x, y);
}

boost::container::static_vector<const Array*, 3> arrays_among(std::span<const Operand> operands) {
  boost::container::static_vector<const Array*, 3> arrays;
  for (const Operand& operand : operands) {
    if (operand.array) arrays.push_back(operand.array);
  }
  if (arrays.empty()) fail(GPULIB_ERROR_TYPE, "at least one operand must be an array");
  return arrays;
}

/// Operands broadcast together.
class Frame : public CommonFrame {
 public:
  explicit Frame(std::span<const Operand> operands) : Frame(arrays_among(operands)) {}

  Value read(const Operand& operand, DType type) const {
    if (!operand.array) return checked_parameter(type, operand.scalar);
    const Array& array = *operand.array;
    return array.dtype() == type ? CommonFrame::read(array) : CommonFrame::read(array).cast(type);
  }

 private:
  explicit Frame(const boost::container::static_vector<const Array*, 3>& arrays)
      : CommonFrame({arrays.data(), arrays.size()}) {}
};

/// The operand's type; for an integer scalar that `promoted` cannot hold, one that can.
DType exact_type(const Operand& operand, DType promoted) {
  if (operand.array) return operand.array->dtype();
  const bool overflows = is_integer(promoted) && !operand.scalar.fits(promoted);
  return overflows ? operand.scalar.type() : promoted;
}

/// Compares integers of any two types exactly. A negative one is below every unsigned one.
Value compare_integers(const Operation& operation, const Frame& frame,
                       std::span<const Operand> operands, DType x_type, DType y_type) {
  const DType common = promote(x_type, y_type);
  if (is_integer(common))
    return operation.binary(frame.read(operands[0], common), frame.read(operands[1], common));
  const Expr x = frame.read(operands[0], x_type).re, y = frame.read(operands[1], y_type).re;
  const Expr x_negative = x < 0, y_negative = y < 0;
  return select(x_negative | y_negative, operation.binary(y_negative, x_negative),
                operation.binary(x.cast(GPULIB_UINT64), y.cast(GPULIB_UINT64)));
}

bool is_exactly(const Scalar& scalar, double value) {
  return scalar.real() == value && scalar.imaginary() == 0;
}

/// Leaves out a step that would change neither the values nor the type.
Array unless_neutral(Op op, const Array& x, const Scalar& scalar) {
  const bool neutral =
      is_exactly(scalar, op == Op::mult ? 1 : 0) && promote(x.dtype(), scalar) == x.dtype();
  return neutral ? x : operate(op, x, scalar);
}

}  // namespace

std::span<const Operation> operations() { return table; }

DType result_type(std::span<const Operand> operands) {
  DType type = GPULIB_BOOL;
  for (const Operand& operand : operands) {
    if (operand.array) type = promote(type, operand.array->dtype());
  }
  for (const Operand& operand : operands) {
    if (!operand.array) type = promote(type, operand.scalar);
  }
  return type;
}

void check_arity(Op op, int64_t count) {
  const Operation& operation = table[static_cast<int>(op)];
  if (count != operation.arity())
    fail(GPULIB_ERROR_VALUE, "{} takes {} operands, not {}", operation.standard_name,
         operation.arity(), count);
}

Array operate(Op op, std::span<const Operand> operands) {
  const Operation& operation = table[static_cast<int>(op)];
  check_arity(op, std::ssize(operands));
  const Frame frame(operands);
  const DType type = working_type(op, result_type(operands));
  if (operation.unary) return frame.result(compute(op, frame.read(operands[0], type)));

  if (op >= Op::eq && op <= Op::gteq) {
    const DType x_type = exact_type(operands[0], type), y_type = exact_type(operands[1], type);
    if (is_integer(x_type) && is_integer(y_type)) {
      return frame.result(compare_integers(operation, frame, operands, x_type, y_type));
    }
  }
  const Value x = frame.read(operands[0], type);
  if (op == Op::pow && !operands[1].array) {
    if (auto power = build::known_power(x, operands[1].scalar))
      return frame.result(std::move(*power));
  }
  return frame.result(compute(op, x, frame.read(operands[1], type)));
}

Array choose(const Array& condition, const Operand& if_true, const Operand& if_false) {
  const DType type = result_type(std::array{if_true, if_false});
  const Frame frame(std::array{Operand(condition), if_true, if_false});
  return frame.result(select(frame.read(condition, GPULIB_BOOL).re, frame.read(if_true, type),
                             frame.read(if_false, type)));
}

Array affine(Op op, const Scalar& a, const Array& x, const Scalar& b, const Array& y,
             const Scalar& c) {
  // GPULib's users fill an array, or ignore an uninitialised one, with a zero coefficient.
  const auto term = [&](const Scalar& coefficient, const Array& array) {
    const bool ignored = (op == Op::add || op == Op::sub) && is_exactly(coefficient, 0);
    return ignored ? full(array.context(), promote(array.dtype(), coefficient), array.shape(), 0)
                   : unless_neutral(Op::mult, array, coefficient);
  };
  return unless_neutral(Op::add, operate(op, term(a, x), term(b, y)), c);
}

Array affine(Op op, const Scalar& a, const Scalar& b, const Array& x, const Scalar& c,
             const Scalar& d) {
  const Array inner = operate(op, unless_neutral(Op::add, unless_neutral(Op::mult, x, b), c));
  return unless_neutral(Op::add, unless_neutral(Op::mult, inner, a), d);
}

}  // namespace gpulib
