#pragma once

#include "core/array/expr.hpp"

namespace gpulib {

/// Limits on an integer expression that follow from its form alone, as for one that was clipped.
/// They spare a gather the pass that would check its indices.
Bounds bounds_of(const Expr& expr);

}  // namespace gpulib
