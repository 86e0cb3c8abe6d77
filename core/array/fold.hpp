// Reductions wait until the next program or allocation, so that several can share one pass.
#pragma once

#include "core/array/expr.hpp"

namespace gpulib {

/// `term` folded with a primitive over the dimensions in which `target` has a stride of 0, as a
/// function of the position in the result, which has `count` elements. Lowering explains `target`.
Expr fold_later(Context& context, const Expr& term, int combine, DType result_type,
                const Layout& target, int64_t count);

/// Turns fold nodes into loads of their results. They must all have the same target.
void compute_folds(Context& context, std::span<const NodePtr> nodes);

}  // namespace gpulib
