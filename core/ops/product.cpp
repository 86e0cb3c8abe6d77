#include "core/ops/product.hpp"

#include "core/ops/creation.hpp"
#include "core/ops/elementwise.hpp"
#include "core/ops/reduction.hpp"
#include "core/ops/views.hpp"
#include "core/runtime/dispatch.hpp"

namespace gpulib {
namespace {

Dims with_matrix(Dims batch, const Dims& matrix) {
  batch.append(matrix);
  return batch;
}

/// Describes a [batch, rows, columns] stack to BLAS, first packing it if its strides do not suit.
gpulib_matrix describe_stack(Array& stack) {
  const auto leading = [&](int slow, int fast) -> int64_t {
    const Dims &shape = stack.shape(), &strides = stack.layout.strides;
    if (strides[0] < 0 || (shape[fast] > 1 && strides[fast] != 1)) return 0;
    return shape[slow] == 1 ? shape[fast] : strides[slow] >= shape[fast] ? strides[slow] : 0;
  };
  if (leading(1, 2) == 0 && leading(2, 1) == 0) stack = copy(stack);
  stack.storage->memory()->use(nullptr, false);
  const bool transposed = leading(1, 2) == 0;
  return {stack.address(), transposed ? leading(2, 1) : leading(1, 2), stack.layout.strides[0],
          transposed};
}

/// For integers, which BLAS lacks, and for vectors, where memory is the limit.
Array summed_products(const Array& a, const Array& b) {
  Dims left = a.shape(), right = b.shape();
  left.push_back(1);
  right.insert(right.size() - 2, 1);
  if (is_floating(a.dtype())) {
    const auto widely = [](const Value& x, const Value& y) {
      return x.re.cast(GPULIB_FLOAT64) * y.re.cast(GPULIB_FLOAT64);
    };
    return rounded_sum(map(widely, reshape(a, left), reshape(b, right)), -2, a.dtype());
  }
  const Array terms = operate(Op::mult, reshape(a, left), reshape(b, right));
  return terms.dtype() == GPULIB_BOOL ? reduce(GPULIB_ANY, terms, {-2})
                                      : reduce(GPULIB_SUM, terms, {-2}, terms.dtype());
}

}  // namespace

Array matrix_product(const Array& a, const Array& b) {
  require_same_context(a.context(), b.context());
  if (a.rank() == 0 || b.rank() == 0 || a.shape().back() != b.shape()[std::max(b.rank() - 2, 0)]) {
    fail(GPULIB_ERROR_VALUE, "shapes {} and {} cannot be multiplied as matrices",
         describe(a.shape()), describe(b.shape()));
  }
  const DType type = promote(a.dtype(), b.dtype());
  const Array left = cast(a.rank() == 1 ? along(a, 1, 2) : a, type);
  const Array right = cast(b.rank() == 1 ? along(b, 0, 2) : b, type);
  const int64_t m = left.shape().end()[-2], k = left.shape().back(), n = right.shape().back();
  const Dims batch = broadcast_shapes({left.shape().begin(), left.shape().end() - 2},
                                      {right.shape().begin(), right.shape().end() - 2});
  Dims shape = batch;
  if (a.rank() > 1) shape.push_back(m);
  if (b.rank() > 1) shape.push_back(n);
  if (checked_size(shape) == 0 || k == 0) return full(a.context(), type, shape, 0);
  if (!is_inexact(type) || (is_floating(type) && (m == 1 || n == 1)))
    return reshape(summed_products(left, right), shape);

  const int64_t count = checked_size(batch);
  Array lefts = reshape(broadcast_to(left, with_matrix(batch, {m, k})), {count, m, k});
  Array rights = reshape(broadcast_to(right, with_matrix(batch, {k, n})), {count, k, n});
  Array result = Array::allocate(a.context(), type, Layout::packed(shape));
  dispatch(a.context(), gpulib_product{type, count, m, n, k, describe_stack(lefts),
                                       describe_stack(rights), result.address()});
  return result;
}

}  // namespace gpulib
