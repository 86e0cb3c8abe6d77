/* The element-wise operations: X(name, name in the Python array API, operands).
 *
 * Each row becomes a function gpulib_NAME and a name for gpulib_apply. The operands are promoted
 * to one type, and the last column says which types the operation takes:
 *   any       all
 *   number    all but bool
 *   real      all but complex
 *   ordinary  integers and floating types
 *   bits      integers and bool
 *   integer   integers
 *   inexact   floating and complex types; other types are converted to floating
 *   floating  floating types; integers and bool are converted
 *   truth     all, each converted to bool */
#ifndef GPULIB_OPERATIONS_H
#define GPULIB_OPERATIONS_H

/* clang-format off */
#define GPULIB_UNARY_OPERATIONS(X)          \
  X(negative, negative, number)             \
  X(positive, positive, number)             \
  X(abs, abs, any)                          \
  X(sign, sign, number)                     \
  X(square, square, number)                 \
  X(reciprocal, reciprocal, inexact)        \
  X(conj, conj, any)                        \
  X(real, real, any)                        \
  X(imaginary, imag, any)                   \
  X(floor, floor, any)                      \
  X(ceil, ceil, any)                        \
  X(trunc, trunc, any)                      \
  X(rint, round, any)                       \
  X(round, round_half_away, any)            \
  X(sqrt, sqrt, inexact)                    \
  X(cbrt, cbrt, floating)                   \
  X(exp, exp, inexact)                      \
  X(expm1, expm1, inexact)                  \
  X(log, log, inexact)                      \
  X(log1p, log1p, inexact)                  \
  X(log2, log2, inexact)                    \
  X(log10, log10, inexact)                  \
  X(sin, sin, inexact)                      \
  X(cos, cos, inexact)                      \
  X(tan, tan, inexact)                      \
  X(asin, asin, inexact)                    \
  X(acos, acos, inexact)                    \
  X(atan, atan, inexact)                    \
  X(sinh, sinh, inexact)                    \
  X(cosh, cosh, inexact)                    \
  X(tanh, tanh, inexact)                    \
  X(asinh, asinh, inexact)                  \
  X(acosh, acosh, inexact)                  \
  X(atanh, atanh, inexact)                  \
  X(erf, erf, floating)                     \
  X(erfc, erfc, floating)                   \
  X(lgamma, lgamma, floating)               \
  X(tgamma, tgamma, floating)               \
  X(is_nan, isnan, any)                     \
  X(is_inf, isinf, any)                     \
  X(is_finite, isfinite, any)               \
  X(sign_bit, signbit, floating)            \
  X(logical_not, logical_not, truth)        \
  X(bitwise_not, bitwise_invert, bits)

#define GPULIB_BINARY_OPERATIONS(X)              \
  X(add, add, any)                               \
  X(sub, subtract, number)                       \
  X(mult, multiply, any)                         \
  X(div, divide, inexact)                        \
  X(floor_div, floor_divide, ordinary)           \
  X(remainder, remainder, ordinary)              \
  X(trunc_div, trunc_divide, ordinary)           \
  X(mod, fmod, ordinary)                         \
  X(pow, pow, number)                            \
  X(atan2, atan2, floating)                      \
  X(hypot, hypot, floating)                      \
  X(copysign, copysign, floating)                \
  X(nextafter, nextafter, floating)              \
  X(logaddexp, logaddexp, floating)              \
  X(make_complex, make_complex, floating)        \
  X(minimum, minimum, real)                      \
  X(maximum, maximum, real)                      \
  X(fmin, fmin, real)                            \
  X(fmax, fmax, real)                            \
  X(eq, equal, any)                              \
  X(neq, not_equal, any)                         \
  X(lt, less, real)                              \
  X(lteq, less_equal, real)                      \
  X(gt, greater, real)                           \
  X(gteq, greater_equal, real)                   \
  X(logical_and, logical_and, truth)             \
  X(logical_or, logical_or, truth)               \
  X(logical_xor, logical_xor, truth)             \
  X(bitwise_and, bitwise_and, bits)              \
  X(bitwise_or, bitwise_or, bits)                \
  X(bitwise_xor, bitwise_xor, bits)              \
  X(left_shift, bitwise_left_shift, integer)     \
  X(right_shift, bitwise_right_shift, integer)
/* clang-format on */

#endif
