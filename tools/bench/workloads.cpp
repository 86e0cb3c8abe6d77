#include "tools/bench/workloads.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

namespace gpulib::bench {
namespace {

using client::launch_shape;
using Floats = std::vector<float>;
using Ints = std::vector<int32_t>;

template <typename T = float>
std::vector<T> uniform(size_t count, double low = 0, double high = 1) {
  static std::minstd_rand engine(1);
  std::vector<T> values(count);
  for (T& value : values)
    value = static_cast<T>(low + (high - low) * static_cast<double>(engine() - 1) /
                                     std::minstd_rand::max());
  return values;
}

int blocks(int count, int threads) { return (count + threads - 1) / threads; }
gpulib_launch per_element(int count) { return launch_shape({blocks(count, 256)}, {256}); }
gpulib_launch per_pixel(int side) {
  return launch_shape({blocks(side, 16), blocks(side, 16)}, {16, 16});
}

Workload saxpy(bool large) {
  const int n = large ? 33554429 : 10007;
  const Floats x = uniform(n), y = uniform(n);
  Floats sum(n);
  for (int i = 0; i < n; ++i) sum[i] = 0.5F * x[i] + y[i];
  return {per_element(n), {n, 0.5F, x, y}, {{3, sum}}};
}

Workload dot_product(bool large) {
  const int n = large ? 33554429 : 100003, groups = large ? 1024 : 24;
  const Floats x = uniform(n), y = uniform(n);
  std::vector<double> sums(groups);
  for (int i = 0; i < n; ++i) sums[i / 256 % groups] += double{x[i]} * y[i];
  return {launch_shape({groups}, {256}),
          {n, x, y, Floats(groups)},
          {{3, Floats(sums.begin(), sums.end())}}};
}

Workload matmul_tiled(bool large) {
  const int n = large ? 960 : 80, size = n * n;
  const Floats a = uniform(size), b = uniform(size);
  Floats c(size);
  for (int i = 0; i < size; ++i) {
    for (int column = 0; column < n; ++column)
      c[i / n * n + column] += a[i] * b[i % n * n + column];
  }
  return {per_pixel(n), {n, a, b, Floats(size)}, {{3, c}}};
}

Workload stencil(bool large) {
  const int n = large ? 5000 : 75, size = n * n;
  const Floats in = uniform(size);
  Floats out = in;
  for (int i = n; i < size - n; ++i) {
    if (i % n > 0 && i % n < n - 1)
      out[i] = 0.2F * (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
  }
  return {per_pixel(n), {n, n, in, Floats(size)}, {{3, out}}};
}

Workload mandelbrot(bool large) {
  const int n = large ? 1536 : 100, size = n * n, limit = 256;
  Ints steps(size);
  for (int i = 0; i < size; ++i) {
    const int row = i / n;
    const std::complex<double> c(-2 + 3.0 * (i % n) / n, -1.5 + 3.0 * row / n);
    for (std::complex<double> z; steps[i] < limit && std::norm(z) <= 4; z = z * z + c) ++steps[i];
  }
  return {per_pixel(n), {n, n, limit, Ints(size)}, {{3, steps}}, 0.005};
}

Workload black_scholes(bool large) {
  const int n = large ? 8388605 : 10007;
  const Floats spot = uniform(n, 5, 30), strike = uniform(n, 1, 100), years = uniform(n, 0.25, 10);
  Floats call(n), put(n);
  const auto normal = [](double d) { return std::erfc(-d / std::sqrt(2.0)) / 2; };
  for (int i = 0; i < n; ++i) {
    const double spread = 0.3 * std::sqrt(years[i]),
                 d = (std::log(spot[i] / strike[i]) + 0.065 * years[i]) / spread;
    const double present = strike[i] * std::exp(-0.02 * years[i]),
                 price = spot[i] * normal(d) - present * normal(d - spread);
    call[i] = static_cast<float>(price);
    put[i] = static_cast<float>(price - spot[i] + present);
  }
  return {per_element(n),
          {n, 0.02F, 0.3F, spot, strike, years, Floats(n), Floats(n)},
          {{6, call}, {7, put}}};
}

Workload histogram(bool large) {
  const int n = large ? 33554429 : 100003;
  const auto data = uniform<uint8_t>(n, 0, 256);
  std::vector<uint32_t> bins(256);
  for (const uint8_t byte : data) ++bins[byte];
  return {
      launch_shape({large ? 256 : 16}, {256}), {n, data, std::vector<uint32_t>(256)}, {{2, bins}}};
}

Workload block_scan(bool large) {
  const int runs = large ? 16384 : 10, n = 512 * runs;
  const Ints in = uniform<int32_t>(n, -100, 100);
  Ints out(n);
  for (int start = 0; start < n; start += 512)
    std::exclusive_scan(&in[start], &in[start] + 512, &out[start], 0);
  return {launch_shape({runs}, {256}), {in, Ints(n)}, {{1, out}}};
}

Workload sparse_product(bool large) {
  const int rows = large ? 500009 : 3001;
  Ints starts = uniform<int32_t>(rows + 1, 4, 29);
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0);
  Ints columns = uniform<int32_t>(starts.back(), 0, 2000);
  const Floats values = uniform(starts.back()), x = uniform(rows);
  Floats y(rows);
  for (int row = 0; row < rows; ++row) {
    for (int k = starts[row]; k < starts[row + 1]; ++k)
      y[row] += values[k] * x[columns[k] = (columns[k] + row) % rows];
  }
  return {per_element(rows), {rows, starts, columns, values, x, Floats(rows)}, {{5, y}}};
}

Workload convolution(bool large) {
  const int n = large ? 1500 : 70, size = n * n, radius = 3, side = 2 * radius + 1,
            taps = side * side;
  const Floats weights = uniform(taps), in = uniform(size);
  Floats out(size);
  for (int i = 0; i < size; ++i) {
    for (int tap = 0; tap < taps; ++tap) {
      out[i] += weights[tap] * in[std::clamp(i / n + tap / side - radius, 0, n - 1) * n +
                                  std::clamp(i % n + tap % side - radius, 0, n - 1)];
    }
  }
  return {launch_shape({blocks(n, 32), blocks(n, 8)}, {32, 8}),
          {n, n, radius, weights, in, Floats(size)},
          {{5, out}}};
}

Workload bitonic_sort(bool large) {
  const int n = 256 * (large ? 8192 : 10);
  const Ints in = uniform<int32_t>(n, -1e9, 1e9);
  Ints out = in;
  for (int start = 0; start < n; start += 256) std::sort(&out[start], &out[start] + 256);
  return {per_element(n), {in, Ints(n)}, {{1, out}}};
}

Workload potential(bool large) {
  const int n = large ? 6001 : 301;
  const auto x = uniform<double>(n), y = uniform<double>(n), mass = uniform<double>(n);
  std::vector<double> out(n);
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j)
      out[i] +=
          mass[j] / std::sqrt((x[j] - x[i]) * (x[j] - x[i]) + (y[j] - y[i]) * (y[j] - y[i]) + 0.01);
  }
  return {
      launch_shape({blocks(n, 128)}, {128}), {n, x, y, mass, std::vector<double>(n)}, {{4, out}}};
}

Workload row_norms(bool large) {
  const int rows = large ? 65536 : 64, width = 200, size = rows * width;
  const Floats in = uniform(size);
  Floats out(size);
  for (int start = 0; start < size; start += width) {
    const double length =
        std::sqrt(std::inner_product(&in[start], &in[start] + width, &in[start], 0.0));
    for (int i = start; i < start + width; ++i) out[i] = static_cast<float>(in[i] / length);
  }
  return {per_element(32 * rows), {width, in, Floats(size)}, {{2, out}}};
}

Workload diffusion(bool large) {
  const int n = large ? 221 : 23, plane = n * n, size = plane * n;
  const Floats in = uniform(size);
  Floats out(size);
  for (int i = plane; i < size - plane; ++i) {
    if (std::min(i % n, i / n % n) < 1 || std::max(i % n, i / n % n) > n - 2) continue;
    out[i] = 0.4F * in[i] +
             0.1F * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n] + in[i - plane] + in[i + plane]);
  }
  return {launch_shape({blocks(n, 10), blocks(n, 5), blocks(n, 3)}, {10, 5, 3}),
          {n, in, Floats(size)},
          {{2, out}}};
}

Workload particles(bool large) {
  const int n = large ? 3000017 : 1009, size = 6 * n;
  const float dt = 0.125F;
  const Floats in = uniform(size);
  Floats out = in;
  for (int i = 0; i < size; i += 6) {
    out[i + 5] -= 9.8F * dt;
    for (int axis = i; axis < i + 3; ++axis) out[axis] += out[axis + 3] * dt;
    if (out[i + 2] >= 0) continue;
    out[i + 2] *= -1;
    out[i + 5] *= -0.9F;
  }
  return {per_element(n), {n, dt, in, Floats(size)}, {{3, out}}, 1e-6};
}

}  // namespace

const std::vector<KernelCase>& kernel_cases() {
#define CASE(name) \
  KernelCase { #name, name }
  static const std::vector cases = {CASE(saxpy),       CASE(dot_product),  CASE(matmul_tiled),
                                    CASE(stencil),     CASE(mandelbrot),   CASE(black_scholes),
                                    CASE(histogram),   CASE(block_scan),   CASE(sparse_product),
                                    CASE(convolution), CASE(bitonic_sort), CASE(potential),
                                    CASE(row_norms),   CASE(diffusion),    CASE(particles)};
  return cases;
}

bool Workload::is_right(const std::function<Data(size_t)>& download) const {
  return std::ranges::all_of(expected, [&](const auto& output) {
    const Data given = download(output.first);
    return std::visit(
        [&]<typename T>(const std::vector<T>& wanted) {
          const double tolerance = std::is_integral_v<T> ? 0 : sizeof(T) == 8 ? 1e-12 : 1e-4;
          double wrong = 0;
          for (size_t i = 0; i < wanted.size(); ++i) {
            const double target = wanted[i];
            wrong += !(std::abs(std::get<std::vector<T>>(given)[i] - target) <=
                       tolerance * (1 + std::abs(target)));
          }
          return wrong <= outliers * static_cast<double>(wanted.size());
        },
        output.second);
  });
}

LoadedWorkload::LoadedWorkload(const Workload& workload, const std::string& module_path)
    : workload_(workload), function_(client::load_function(client::load_module_file(module_path))) {
  for (const Argument& argument : workload.arguments) {
    const Data* data = std::get_if<Data>(&argument);
    arrays_.push_back(
        data ? std::visit([](const auto& values) { return client::put(values); }, *data)
             : client::Handle());
    values_.push_back(data                    ? client::value(arrays_.back())
                      : argument.index() == 0 ? client::value(std::get<0>(argument))
                                              : client::value(std::get<1>(argument)));
  }
}

void LoadedWorkload::run() const {
  client::check(gpulib_execute_function(function_, &workload_.launch, values_.data(),
                                        static_cast<int32_t>(values_.size()), 0));
  client::synchronize();
}

Data LoadedWorkload::download(size_t position) const {
  return std::visit(
      [&]<typename T>(const std::vector<T>&) { return Data(client::get<T>(arrays_[position])); },
      std::get<Data>(workload_.arguments[position]));
}

}  // namespace gpulib::bench
