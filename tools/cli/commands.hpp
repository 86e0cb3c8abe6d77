// The subcommands. Each throws on failure.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gpulib::cli {

struct ModuleOptions {
  std::string file, kernel, prototype;
  std::vector<std::string> defines, include_folders, compiler_options;
};

struct RunOptions {
  std::vector<int64_t> grid = {1}, block = {1};
  int64_t shared_bytes = 0;
  std::vector<std::string> arguments, outputs;
};

struct BenchOptions {
  int64_t size = 0;  ///< 0 chooses one that suits the device
  bool operations = false;
  std::vector<std::string> only;
};

struct ExecOptions {
  bool check = false;
  std::vector<std::string> compiler_options, command;
};

void info();
void conform(const std::string& backend);
/// Replaces this process with the program.
[[noreturn]] void exec(ExecOptions options);
void bench(const BenchOptions& options);
void inspect(const ModuleOptions& module);
void run(const ModuleOptions& module, const RunOptions& options);

}  // namespace gpulib::cli
