#include <CLI/CLI.hpp>
#include <iostream>

#include "api/support/client.hpp"
#include "tools/cli/commands.hpp"

namespace {

using namespace gpulib::cli;

void add_module_options(CLI::App& command, ModuleOptions& module) {
  command.add_option("FILE", module.file, "CUDA C++ or PTX; on cuda also a cubin or a fat binary")
      ->required();
  command.add_option("-k,--kernel", module.kernel, "The kernel's name, such as 'scale<float>'");
  command.add_option("-p,--prototype", module.prototype,
                     "Its parameters, such as 'float*, int', or its .cu file");
  command.add_option("-D,--define", module.defines, "A macro for CUDA C++, as NAME or NAME=VALUE")
      ->allow_extra_args(false);
  command.add_option("-I,--include", module.include_folders, "A folder of headers")
      ->allow_extra_args(false);
  command
      .add_option("-X,--compiler-option", module.compiler_options,
                  "Any option of NVRTC, as in -X--use_fast_math")
      ->allow_extra_args(false);
}

void add_run_options(CLI::App& command, RunOptions& options) {
  const auto add_extents = [&](const char* name, std::vector<int64_t>& extents, const char* help) {
    command.add_option(name, extents, help)->delimiter(',')->allow_extra_args(false);
  };
  add_extents("-g,--grid", options.grid, "Blocks, as X or X,Y or X,Y,Z (default 1)");
  add_extents("-b,--block", options.block, "Threads in each block, likewise");
  command.add_option("-s,--shared", options.shared_bytes, "Bytes of dynamic shared memory");
  command
      .add_option("-o,--output", options.outputs,
                  "A .npy file for the next array that the kernel may write; '-' prints it, as is "
                  "the default")
      ->allow_extra_args(false);
  command.add_option("ARGUMENTS", options.arguments,
                     "Each a number, a .npy file, or zeros:TYPE:SHAPE such as zeros:float32:4,256");
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app(
      "GPU arrays and custom CUDA kernels, with or without a GPU. GPULIB_BACKEND chooses the "
      "device.",
      "gpulib");
  app.set_version_flag("--version", gpulib::client::query<const char*>(gpulib_version));
  app.require_subcommand(1);
  ModuleOptions module;
  RunOptions options;

  app.add_subcommand("info", "List the backends and devices, and say why any cannot be used")
      ->footer("Example: GPULIB_BACKEND=cpu gpulib info")
      ->callback(info);

  CLI::App& inspecting =
      *app.add_subcommand("inspect", "List a file's kernels and their signatures");
  add_module_options(inspecting, module);
  inspecting.footer("Example: gpulib inspect kernels.cu -DTILE=16")->callback([&] {
    inspect(module);
  });

  CLI::App& running = *app.add_subcommand("run", "Launch a kernel on .npy files and numbers");
  add_module_options(running, module);
  add_run_options(running, options);
  running
      .footer(
          "Example: gpulib run add.cu --grid 4 --block 256 a.npy b.npy zeros:float32:1000 1000 -o "
          "sum.npy")
      ->callback([&] { run(module, options); });

  BenchOptions timed;
  CLI::App& timing =
      *app.add_subcommand("bench", "Time transfers, launches and array operations on this machine");
  timing.add_option("--size", timed.size, "Elements in each array")
      ->check(CLI::Range(int64_t{4}, int64_t{1} << 40));
  timing.add_flag("--operations", timed.operations, "Time one operation of every family instead");
  timing.add_option("--only", timed.only, "Time just these operations");
  timing.footer("Example: gpulib bench --only sort fft --size 1000000")->callback([&] {
    bench(timed);
  });

  std::string backend;
  CLI::App& conforming = *app.add_subcommand("conform", "Test a backend against what it declares");
  conforming.add_option("BACKEND", backend, "Its name, or name:index")->required();
  conforming.footer("Example: GPULIB_PLUGIN_PATH=build gpulib conform example")->callback([&] {
    conform(backend);
  });

  ExecOptions program;
  CLI::App& executing = *app.add_subcommand("exec", "Run a CUDA program, with or without a GPU");
  executing.add_flag("--check", program.check,
                     "Run it on cpu, and fail on bad accesses, races and divergent barriers");
  executing
      .add_option("-X,--compiler-option", program.compiler_options,
                  "An option of nvcc for a .cu file, as in -X-DN=4")
      ->allow_extra_args(false);
  executing
      .add_option("COMMAND", program.command,
                  "A program built with nvcc -cudart shared, or a .cu file; then its arguments")
      ->required();
  executing.positionals_at_end()
      ->footer("Example: gpulib exec --check -- ./program --size 1000")
      ->callback([&] { exec(program); });

  CLI11_PARSE(app, argc, argv);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "gpulib: " << error.what() << '\n';
  return 1;
}
