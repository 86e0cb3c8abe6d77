// Runs a CUDA program on the replacement runtime.
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <print>
#include <sstream>
#include <system_error>

#include "api/support/client.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/executable.hpp"

namespace gpulib::cli {
namespace {

namespace fs = std::filesystem;

const std::string runtime_name = "libcudart.so.13";

std::string variable(const char* name) { return std::getenv(name) ?: ""; }

void put_first(const char* name, const std::string& path) {
  setenv(name, (variable(name).empty() ? path : path + ":" + variable(name)).c_str(), 1);
}

std::vector<char*> c_strings(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// As a shell would find it in these folders; empty if it would not.
fs::path find_program(const std::string& name, const std::string& folders) {
  if (name.contains('/')) return name;
  std::istringstream list(folders);
  for (std::string folder; std::getline(list, folder, ':');) {
    if (access((fs::path(folder) / name).c_str(), X_OK) == 0) return fs::path(folder) / name;
  }
  return {};
}

/// Returns an open file, of which nothing else is left on disk.
int build(const fs::path& source, const std::vector<std::string>& options) {
  const fs::path nvcc = find_program("nvcc", std::format("{}:{}/bin:/usr/local/cuda/bin",
                                                         variable("PATH"), variable("CUDA_HOME")));
  if (nvcc.empty()) throw std::runtime_error("building a .cu file needs nvcc, which was not found");
  const std::string path = fs::canonical(source);
  if (path.find_first_of("\"\n") != std::string::npos)
    throw std::runtime_error("nvcc cannot take a path with a double quote or a line break");
  std::string folder = fs::temp_directory_path() / "gpulib-XXXXXX";
  if (!mkdtemp(folder.data())) throw std::system_error(errno, std::generic_category(), folder);
  const std::unique_ptr<std::string, void (*)(std::string*)> removal(
      &folder, [](std::string* made) { fs::remove_all(*made); });

  // nvcc passes its file's name through a shell, so it is given a harmless one.
  std::ofstream(folder + "/main.cu") << "#include \"" << path << "\"\n";
  const int capability = client::device_info().properties.compute_capability;
  std::vector<std::string> words = {nvcc,
                                    "-O2",
                                    "-lineinfo",
                                    "-cudart=shared",
                                    std::format("-arch=compute_{}", std::max(capability, 75)),
                                    folder + "/main.cu",
                                    "-o",
                                    folder + "/program"};
  words.insert(words.end(), options.begin(), options.end());
  pid_t child = 0;
  int status = 0;
  if (posix_spawn(&child, nvcc.c_str(), nullptr, nullptr, c_strings(words).data(), environ) != 0 ||
      waitpid(child, &status, 0) != child || status != 0)
    throw std::runtime_error(std::format("nvcc could not build {}", source.string()));
  return open((folder + "/program").c_str(), O_RDONLY | O_CLOEXEC);
}

void check_linking(const Executable& program, const std::string& name) {
  const auto runtime = std::ranges::find_if(program.libraries, [](const std::string& library) {
    return library.starts_with("libcudart.");
  });
  if (runtime == program.libraries.end() ? !program.has_device_code : *runtime == runtime_name)
    return;
  throw std::runtime_error(std::format(
      "{} is linked with {}, which cannot be replaced. Build it again with CUDA 13 and nvcc "
      "-cudart shared, or in CMake with CMAKE_CUDA_RUNTIME_LIBRARY=Shared",
      name, runtime == program.libraries.end() ? "the static CUDA runtime" : *runtime));
}

}  // namespace

void exec(ExecOptions options) {
  const fs::path folder =
      fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib/gpulib/cudart";
  if (!fs::exists(folder / runtime_name))
    throw std::runtime_error("this gpulib was built without the CUDA 13 Toolkit, which exec needs");
  if (folder.string().find_first_of(":;") != std::string::npos)
    throw std::runtime_error("the loader cannot use a path with : or ; such as " + folder.string());
  if (options.check) {
    setenv("GPULIB_CHECK", "1", 1);
    setenv("GPULIB_BACKEND", "cpu", 1);
  }
  const std::string& name = options.command[0];
  if (name.ends_with(".cu")) {
    const int program = build(name, options.compiler_options);
    put_first("LD_LIBRARY_PATH", folder);
    fexecve(program, c_strings(options.command).data(), environ);
  } else {
    const fs::path path = find_program(name, variable("PATH"));
    const Executable program = read_executable(path);
    check_linking(program, name);
    put_first("LD_LIBRARY_PATH", folder);
    if (program.has_rpath) put_first("LD_PRELOAD", folder / runtime_name);
    execv(path.c_str(), c_strings(options.command).data());
  }
  throw std::system_error(errno, std::generic_category(), "cannot run " + name);
}

}  // namespace gpulib::cli
