// What the source of every array program starts with. It includes nothing: one libcu++ header would
// multiply the compile time by ten.
#pragma once

#include <string_view>

namespace gpulib::cuda {

inline constexpr std::string_view prelude = R"(
typedef long long i64;
typedef unsigned long long u64;
template <class T, int N> struct alignas(sizeof(T) * N) Pack { T v[N]; };
template <class T, class F> __device__ T bit_cast(F from) { T to; memcpy(&to, &from, sizeof to); return to; }
template <class T> __device__ T least(T a, T b) { return a < b || a != a ? a : b; }
template <class T> __device__ T greatest(T a, T b) { return a > b || a != a ? a : b; }
// CUDA's hypot overflows at the largest double even where the other side is too small to count.
__device__ double careful_hypot(double a, double b) {
  const double larger = fmax(fabs(a), fabs(b));
  return fmin(fabs(a), fabs(b)) < 1e-9 * larger ? larger : hypot(a, b);
}
// Returns rest % extent, and leaves the quotient in rest.
__device__ i64 take_digit(i64& rest, i64 extent) {
  const i64 all = rest;
  rest = (all | extent) >> 32 ? all / extent : (i64)((unsigned)all / (unsigned)extent);
  return all - rest * extent;
}
__device__ u64 power(u64 base, u64 exponent) {
  u64 result = 1;
  for (; exponent; exponent >>= 1, base *= base) if (exponent & 1) result *= base;
  return result;
}
// See Gpu::launch_early. The next kernel may then be started, to wait here in its turn.
__device__ void follow_last_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
}
// Within 1.6 ulp. The loop for large angles in sincosf would add a third to the compile time.
__constant__ unsigned two_over_pi[] = {0, 0xa2f9836e, 0x4e441529, 0xfc2757d1,
                                       0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab};
struct Reduced { float rest; unsigned quadrant; };
__device__ __noinline__ Reduced reduce_large_angle(float x) {
  // The angle in quarter turns, with 62 bits after the point, from the digits that matter to it.
  const unsigned bits = __float_as_uint(x), place = (bits >> 23 & 255) - 120;
  const auto digits = [&](int i) -> u64 {
    return __funnelshift_l(two_over_pi[place / 32 + i + 1], two_over_pi[place / 32 + i], place);
  };
  const u64 mantissa = bits & 0x7fffff | 0x800000;
  u64 angle = mantissa * (digits(0) << 32 | digits(1)) + (mantissa * digits(2) >> 32);
  if (x < 0) angle = -angle;
  return {fmaf(x, 0, (float)((i64)(angle << 2) * 0x1.921fb54442d18p-64)),  // NaN for infinity
          (unsigned)((angle + (1ull << 61)) >> 62)};
}
__device__ void sine_and_cosine(float x, float* sine, float* cosine) {
  const float shifted = fmaf(x, 0x1.45f306p-1f, 0x1.8p23f), turns = __fsub_rn(shifted, 0x1.8p23f);
  Reduced angle = {fmaf(turns, -0x1.921fb6p0f, x), __float_as_uint(shifted)};  // pi / 2, in three parts
  angle.rest = fmaf(turns, 0x1.ee59dap-50f, fmaf(turns, 0x1.777a5cp-25f, angle.rest));
  if (fabsf(x) >= 0x1p16f) angle = reduce_large_angle(x);
  const auto [rest, quadrant] = angle;
  // Fits with the least relative error up to a little past pi / 4.
  const float z = __fmul_rn(rest, rest);
  float s = fmaf(z, fmaf(z, -0x1.98fd34p-13f, 0x1.11066ap-7f), -0x1.555544p-3f);
  float c = fmaf(z, fmaf(z, 0x1.99ab02p-16f, -0x1.6c0b52p-10f), 0x1.555548p-5f);
  s = fmaf(__fmul_rn(rest, z), s, rest);
  c = fmaf(z, fmaf(z, c, -0.5f), 1);
  const float first = quadrant & 1 ? c : s, second = quadrant & 1 ? -s : c;
  *sine = x == 0 ? x : quadrant & 2 ? -first : first;
  *cosine = quadrant & 2 ? -second : second;
}
__device__ void sine_and_cosine(double x, double* sine, double* cosine) { sincos(x, sine, cosine); }
__device__ float sine(float x) { float s, c; sine_and_cosine(x, &s, &c); return s; }
__device__ float cosine(float x) { float s, c; sine_and_cosine(x, &s, &c); return c; }
)";

}  // namespace gpulib::cuda
