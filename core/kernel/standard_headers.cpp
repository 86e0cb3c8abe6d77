#include "core/kernel/standard_headers.hpp"

#include "core/base/error.hpp"

namespace gpulib {
namespace {

// NVRTC has the maths functions, printf, assert, malloc, memcpy and size_t built in.
constexpr const char* prelude = R"(
#define NAN __builtin_bit_cast(float, 0x7fc00000u)
#define INFINITY __builtin_bit_cast(float, 0x7f800000u)
#define HUGE_VALF INFINITY
#define HUGE_VAL ((double)INFINITY)
#define M_E 2.718281828459045235
#define M_LOG2E 1.442695040888963407
#define M_LOG10E 0.434294481903251828
#define M_LN2 0.693147180559945309
#define M_LN10 2.302585092994045684
#define M_PI 3.141592653589793238
#define M_PI_2 1.570796326794896619
#define M_PI_4 0.785398163397448310
#define M_1_PI 0.318309886183790672
#define M_2_PI 0.636619772367581343
#define M_2_SQRTPI 1.128379167095512574
#define M_SQRT2 1.414213562373095049
#define M_SQRT1_2 0.707106781186547524
#define CHAR_BIT 8
#define SCHAR_MIN (-128)
#define SCHAR_MAX 127
#define CHAR_MIN SCHAR_MIN
#define CHAR_MAX SCHAR_MAX
#define UCHAR_MAX 255
#define SHRT_MIN (-32768)
#define SHRT_MAX 32767
#define USHRT_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 0xffffffffU
#define LONG_MAX 0x7fffffffffffffffL
#define LONG_MIN (-LONG_MAX - 1)
#define ULONG_MAX 0xffffffffffffffffUL
#define LLONG_MAX 0x7fffffffffffffffLL
#define LLONG_MIN (-LLONG_MAX - 1)
#define ULLONG_MAX 0xffffffffffffffffULL
#define RAND_MAX INT_MAX
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef unsigned char uint8_t;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef ushort uint16_t;
typedef uint uint32_t;
)";

// The 64-bit types are as in the Toolkit's own <cuda/std/cstdint> under NVRTC, which may be
// included beside this.
constexpr const char* stdint = R"(
typedef long long int64_t, intptr_t, intmax_t, int_fast64_t, int_least64_t;
typedef unsigned long long uint64_t, uintptr_t, uintmax_t, uint_fast64_t, uint_least64_t;
namespace std {
using ::int8_t; using ::int16_t; using ::int32_t; using ::int64_t; using ::intptr_t;
using ::uint8_t; using ::uint16_t; using ::uint32_t; using ::uint64_t; using ::uintptr_t;
using ::size_t;
}
#ifndef INT8_MIN
#define INT8_MIN SCHAR_MIN
#define INT16_MIN SHRT_MIN
#define INT32_MIN INT_MIN
#define INT64_MIN LLONG_MIN
#define INT8_MAX SCHAR_MAX
#define INT16_MAX SHRT_MAX
#define INT32_MAX INT_MAX
#define INT64_MAX LLONG_MAX
#define UINT8_MAX UCHAR_MAX
#define UINT16_MAX USHRT_MAX
#define UINT32_MAX UINT_MAX
#define UINT64_MAX ULLONG_MAX
#define SIZE_MAX ULONG_MAX
#define INT32_C(x) x
#define UINT32_C(x) x##U
#define INT64_C(x) x##LL
#define UINT64_C(x) x##ULL
#endif
)";

constexpr const char* stddef = R"(
namespace std { using ::size_t; using ::ptrdiff_t; }
#ifndef offsetof
#define offsetof(type, member) ((size_t)__INTADDR__(&((type*)0)->member))
#endif
)";

constexpr const char* floating_limits = R"(
#ifndef FLT_MAX
#define FLT_RADIX 2
#define FLT_MANT_DIG 24
#define DBL_MANT_DIG 53
#define FLT_DIG 6
#define DBL_DIG 15
#define FLT_MIN_EXP (-125)
#define DBL_MIN_EXP (-1021)
#define FLT_MAX_EXP 128
#define DBL_MAX_EXP 1024
#define FLT_EPSILON 0x1p-23f
#define DBL_EPSILON 0x1p-52
#define FLT_MIN 0x1p-126f
#define DBL_MIN 0x1p-1022
#define FLT_MAX 0x1.fffffep127f
#define DBL_MAX 0x1.fffffffffffffp1023
#endif
)";

constexpr const char* matlab_types = R"(
#include <stdint.h>
typedef int8_t int8_T; typedef int16_t int16_T; typedef int32_t int32_T; typedef int64_t int64_T;
typedef uint8_t uint8_T; typedef uint16_t uint16_T; typedef uint32_t uint32_T;
typedef uint64_t uint64_T; typedef float real32_T; typedef double real64_T, real_T;
typedef size_t mwSize, mwIndex; typedef ptrdiff_t mwSignedIndex;
)";

std::string in_std(std::initializer_list<const char*> names) {
  return text("namespace std {{ using ::{}; }}", join(names, "; using ::"));
}

}  // namespace

std::map<std::string, std::string> standard_headers() {
  std::map<std::string, std::string> headers;
  const auto add = [&](std::initializer_list<const char*> names, const std::string& body) {
    const std::string guard = text("GPULIB_HEADER_{}", headers.size());
    for (const char* name : names)
      headers[name] = text("#ifndef {0}\n#define {0}\n{1}\n#endif\n", guard, body);
  };
  add({prelude_name}, prelude);
  add({"stdint.h", "cstdint", "inttypes.h", "cinttypes"}, stdint);
  add({"stddef.h", "cstddef"}, stddef);
  add({"float.h", "cfloat"}, floating_limits);
  add({"tmwtypes.h"}, matlab_types);
  add({"stdio.h", "cstdio"}, in_std({"printf"}));
  add({"stdlib.h", "cstdlib"}, "#include <stdint.h>\n" + in_std({"malloc", "free", "abs"}));
  add({"string.h", "cstring"}, in_std({"memcpy", "memset"}));
  add({"math.h", "cmath"},
      in_std({"abs",    "fabs",   "fmin",  "fmax",  "fma",   "fmod",     "sqrt",    "cbrt",
              "hypot",  "pow",    "exp",   "exp2",  "expm1", "log",      "log2",    "log10",
              "log1p",  "sin",    "cos",   "tan",   "asin",  "acos",     "atan",    "atan2",
              "sinh",   "cosh",   "tanh",  "asinh", "acosh", "atanh",    "erf",     "erfc",
              "lgamma", "tgamma", "floor", "ceil",  "trunc", "round",    "rint",    "copysign",
              "ldexp",  "frexp",  "modf",  "isnan", "isinf", "isfinite", "signbit", "nan"}));
  add({"assert.h", "cassert", "limits.h", "climits", "stdbool.h", "time.h", "cuda.h",
       "cuda_runtime.h", "cuda_runtime_api.h", "device_launch_parameters.h", "device_functions.h",
       "math_functions.h"},
      "");
  return headers;
}

}  // namespace gpulib
