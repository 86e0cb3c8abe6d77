// Runs each check in a process of its own, so that a crash or a hang is reported like any failure.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <print>
#include <system_error>

#include "tools/cli/commands.hpp"
#include "tools/cli/conformance/checks.hpp"

namespace gpulib::cli {
namespace {

using namespace conformance;
enum Verdict { passed, failed = 101, skipped, unavailable };
constexpr unsigned seconds_per_check = 300;

Verdict run_check(const std::string& backend, const Check& each) try {
  alarm(seconds_per_check);
  if (gpulib_init(backend.c_str()) != GPULIB_OK)
    return std::print("FAILED: {}\n", gpulib_last_error()), unavailable;
  if (each.slot && !query<int32_t>(gpulib_has_slot, 0, each.slot))
    throw Skip{std::format("the backend declares no {}", each.slot)};
  each.run();
  const int64_t fallbacks = counter(GPULIB_COUNT_FALLBACKS);
  std::print("passed{}\n",
             fallbacks == 0 ? "" : std::format(", leaving {} operations to host", fallbacks));
  return passed;
} catch (const Skip& skip) {
  return std::print("skipped: {}\n", skip.reason), skipped;
} catch (const std::exception& error) {
  return std::print("FAILED: {}\n", error.what()), failed;
}

Verdict in_child(const std::string& backend, const Check& each) {
  std::print("{:36}", each.title);
  std::fflush(stdout);
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a check");
  if (child == 0) {
    const Verdict verdict = run_check(backend, each);
    std::fflush(stdout);
    _exit(verdict);
  }
  int status = 0;
  waitpid(child, &status, 0);
  if (status == 0 || (WEXITSTATUS(status) >= failed && WEXITSTATUS(status) <= unavailable))
    return static_cast<Verdict>(WEXITSTATUS(status));
  std::print("FAILED: {}\n", WIFEXITED(status)             ? "the process exited"
                             : WTERMSIG(status) == SIGALRM ? "it did not finish"
                                                           : strsignal(WTERMSIG(status)));
  return failed;
}

}  // namespace

void conform(const std::string& backend) {
  std::vector<Verdict> verdicts;
  for (const auto& checks : {device_checks(), array_checks()}) {
    for (const Check& each : checks) {
      verdicts.push_back(in_child(backend, each));
      if (verdicts.back() == unavailable) throw std::runtime_error(backend + " cannot be opened");
    }
  }
  const auto count = [&](Verdict verdict) { return std::ranges::count(verdicts, verdict); };
  std::print("{} passed, {} skipped, {} failed\n", count(passed), count(skipped), count(failed));
  std::fflush(stdout);
  if (count(failed) > 0) throw std::runtime_error(backend + " does not conform");
}

}  // namespace gpulib::cli
