// Times each kernel on the default device and its twin on every OpenCL CPU runtime.
// Usage: gpulib_bench_kernels FOLDER [--alone] [KERNEL...]

#include <algorithm>
#include <cmath>
#include <print>
#include <thread>

#include "tools/bench/opencl.hpp"

namespace {

using namespace gpulib::bench;
using gpulib::client::milliseconds;
constexpr int rounds = 6, launches_per_round = 5;

struct Contender {
  std::function<void()> run;
  double first_milliseconds, best = INFINITY;
};

template <typename Loaded>
Contender checked(const Workload& workload, std::shared_ptr<Loaded> loaded, std::string_view name) {
  const double first = milliseconds([&] { loaded->run(); });
  if (!workload.is_right([&](size_t position) { return loaded->download(position); }))
    throw std::runtime_error(std::format("wrong result from {}", name));
  return {[loaded] { loaded->run(); }, first};
}

/// The runtimes take turns, so that all see the same changes in the machine's load.
void race(std::vector<Contender>& contenders) {
  for (int round = 0; round < rounds; ++round) {
    for (Contender& contender : contenders) {
      std::this_thread::sleep_for(
          std::chrono::milliseconds(50));  // for the last one's threads to stop spinning
      for (int i = 0; i < launches_per_round; ++i)
        contender.best = std::min(contender.best, milliseconds(contender.run));
    }
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2)
    throw std::runtime_error("usage: gpulib_bench_kernels FOLDER [--alone] [KERNEL...]");
  std::vector<std::string_view> wanted(argv + 2, argv + argc);
  const auto peers =
      std::erase(wanted, "--alone") > 0 ? std::vector<OpenClDevice>() : opencl_devices();
  std::print("{:16}{:>12}{:>12}", "ms", gpulib::client::device_info().name, "first - ms");
  for (const OpenClDevice& peer : peers) std::print("{:>12.10}", peer.platform);
  std::print("{:>12}\n", peers.empty() ? "" : "best / ours");

  double log_sum = 0, count = 0;
  for (const auto& [name, make] : kernel_cases()) {
    if (!wanted.empty() && !std::ranges::contains(wanted, name)) continue;
    const Workload workload = make(true);
    const std::string stem = std::format("{}/{}", argv[1], name);
    std::vector<Contender> contenders = {
        checked(workload, std::make_shared<LoadedWorkload>(workload, stem + ".cu"), name)};
    for (const OpenClDevice& peer : peers)
      contenders.push_back(checked(
          workload, std::make_shared<OpenClWorkload>(workload, peer, stem + ".cl"), peer.platform));
    race(contenders);

    const Contender& ours = contenders[0];
    std::print("{:16}{:12.3f}{:12.1f}", name, ours.best, ours.first_milliseconds - ours.best);
    double best_peer = INFINITY;
    for (size_t i = 1; i < contenders.size(); ++i) {
      std::print("{:12.3f}", contenders[i].best);
      best_peer = std::min(best_peer, contenders[i].best);
    }
    if (!peers.empty()) std::print("{:12.2f}", best_peer / ours.best);
    std::print("\n");
    std::fflush(stdout);
    log_sum += std::log(best_peer / ours.best);
    ++count;
  }
  if (!peers.empty())
    std::print("geometric mean of best / ours: {:.2f}\n", std::exp(log_sum / count));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
