// Times compute-bound kernels on `cpu` with 1, 2, 4, ... threads, beside a plain loop that shows
// what the machine's cores can give.
// Usage: gpulib_bench_scaling FOLDER
#include <omp.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <list>
#include <print>

#include "tools/bench/workloads.hpp"

namespace {

using namespace gpulib::bench;
constexpr int rounds = 20, runs_per_round = 3;
constexpr std::array<std::string_view, 4> compute_bound = {"matmul_tiled", "mandelbrot",
                                                           "convolution", "potential"};

/// Keeps the vector units busy, and touches no memory.
[[gnu::target_clones("avx512f", "avx2", "default")]] float arithmetic(float seed) {
  using Vector [[gnu::vector_size(64)]] = float;
  std::array<Vector, 8> chains{};
  for (Vector& chain : chains) chain += seed++;
  for (int turn = 0; turn < 10'000; ++turn) {
#pragma GCC unroll 8
    for (Vector& chain : chains) chain = chain * 0.999F + 1;
  }
  float total = 0;
  for (const Vector& chain : chains) {
    for (int lane = 0; lane < 16; ++lane) total += chain[lane];
  }
  return total;
}

void plain_loop() {
  float total = 0;
#pragma omp parallel for schedule(dynamic) reduction(+ : total)
  for (int task = 0; task < 2048; ++task) total += arithmetic(static_cast<float>(task));
  if (!std::isfinite(total)) throw std::runtime_error("the plain loop went wrong");
}

struct Row {
  std::string_view name;
  std::function<void()> run;
  std::vector<double> best;  ///< milliseconds, for each number of threads
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: gpulib_bench_scaling FOLDER");
  gpulib::client::check(gpulib_init("cpu"));
  std::vector<int> teams = {1};
  while (teams.back() < omp_get_max_threads())
    teams.push_back(std::min(2 * teams.back(), omp_get_max_threads()));
  const std::vector<double> untimed(teams.size(), INFINITY);

  std::list<Workload> workloads;
  std::vector<Row> rows;
  for (const auto& [name, make] : kernel_cases()) {
    if (!std::ranges::contains(compute_bound, name)) continue;
    const auto loaded = std::make_shared<LoadedWorkload>(workloads.emplace_back(make(true)),
                                                         std::format("{}/{}.cu", argv[1], name));
    rows.push_back({name, [loaded] { loaded->run(); }, untimed});
  }
  rows.push_back({"plain loop", plain_loop, untimed});

  // All take turns, so that all see the same changes in the machine's load.
  for (int round = 0; round < rounds; ++round) {
    for (size_t i = 0; i < teams.size(); ++i) {
      omp_set_num_threads(teams[i]);
      for (Row& row : rows) {
        for (int run = 0; run < runs_per_round; ++run)
          row.best[i] = std::min(row.best[i], gpulib::client::milliseconds(row.run));
      }
    }
  }
  std::print("{:16}", "ms, by threads");
  for (const auto team : teams) std::print("{:9}", team);
  std::println("{:>9}", "gain");
  for (const Row& row : rows) {
    std::print("{:16}", row.name);
    for (const double best : row.best) std::print("{:9.2f}", best);
    std::println("{:9.1f}", row.best.front() / row.best.back());
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
