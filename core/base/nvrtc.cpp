#include "core/base/nvrtc.hpp"

#include <algorithm>
#include <memory>

#include "core/base/diagnostics.hpp"
#include "core/base/disk_cache.hpp"
#include "core/base/headroom.hpp"
#include "core/base/shared_library.hpp"

namespace gpulib::nvrtc {
namespace {

namespace fs = std::filesystem;
constexpr int64_t compiler_bytes = int64_t{256} << 20;

// Declared here, as in nvrtc.h, so that building needs no Toolkit.
#define NVRTC_FUNCTIONS(X)                                                                        \
  X(Version, int*, int*)                                                                          \
  X(GetNumSupportedArchs, int*)                                                                   \
  X(GetSupportedArchs, int*)                                                                      \
  X(CreateProgram, void**, const char*, const char*, int, const char* const*, const char* const*) \
  X(DestroyProgram, void**)                                                                       \
  X(AddNameExpression, void*, const char*)                                                        \
  X(CompileProgram, void*, int, const char* const*)                                               \
  X(GetLoweredName, void*, const char*, const char**)                                             \
  X(GetProgramLogSize, void*, size_t*)                                                            \
  X(GetProgramLog, void*, char*)                                                                  \
  X(GetPTXSize, void*, size_t*)                                                                   \
  X(GetPTX, void*, char*)                                                                         \
  X(GetCUBINSize, void*, size_t*)                                                                 \
  X(GetCUBIN, void*, char*)

void check(int result) {
  if (result != 0) fail(GPULIB_ERROR_COMPILE, "NVRTC failed with code {}", result);
}

struct Library {
#define DECLARE(name, ...) int (*name)(__VA_ARGS__) = nullptr;
  NVRTC_FUNCTIONS(DECLARE)
#undef DECLARE
  fs::path location;
  int major = 0, minor = 0;
  std::vector<int> architectures;  // ascending
  std::string failure;

  Library() {
    // Or a passing shortage would be remembered as a missing Toolkit.
    require_headroom(compiler_bytes, "loading NVRTC");
    try {
      load();
    } catch (const Error& error) {
      failure = error.what();
    }
  }

  void load() {
    const SharedLibrary library(toolkit_candidates({"libnvrtc.so.13", "libnvrtc.so.12"}));
#define BIND(name, ...) library.bind(name, "nvrtc" #name);
    NVRTC_FUNCTIONS(BIND)
#undef BIND
    location = fs::canonical(library.location());
    check(Version(&major, &minor));
    int known = 0;
    check(GetNumSupportedArchs(&known));
    architectures.resize(known);
    check(GetSupportedArchs(architectures.data()));
    // NVRTC opens this one by name, which fails outside the loader's path unless it is loaded.
    const auto builtins = text("libnvrtc-builtins.so.{}.{}", major, minor);
    const SharedLibrary preloaded({location.parent_path() / builtins, builtins});
  }
};

const Library& try_library() {
  static const auto* library = new Library;
  return *library;
}

const Library& library() {
  if (!available()) {
    fail(GPULIB_ERROR_BACKEND,
         "compiling CUDA C++ needs NVRTC, from the CUDA Toolkit 12 or 13: install it and set "
         "CUDA_HOME, or load PTX instead ({})",
         try_library().failure);
  }
  return try_library();
}

std::vector<std::string> all_options(const Request& request) {
  const auto& known = library().architectures;
  const auto above = std::ranges::upper_bound(known, request.compute_capability);
  if (above == known.begin()) {
    fail(GPULIB_ERROR_BACKEND, "NVRTC {}.{} cannot compile for sm_{}; use an older Toolkit",
         library().major, library().minor, request.compute_capability);
  }
  std::vector<std::string> options = {"--modify-stack-limit=false"};
  const auto is_architecture = [](const std::string& option) {
    return option.starts_with("-arch") || option.starts_with("--gpu-architecture");
  };
  if (std::ranges::none_of(request.options, is_architecture)) {
    options.push_back(text("-arch={}_{}", request.machine_code ? "sm" : "compute", above[-1]));
  }
  options.insert(options.end(), request.options.begin(), request.options.end());
  return options;
}

std::string fetch(void* program, int (*get_size)(void*, size_t*), int (*get)(void*, char*)) {
  size_t size = 0;
  check(get_size(program, &size));
  std::string bytes(size, '\0');
  if (size > 0) check(get(program, bytes.data()));
  return bytes;
}

std::string without_terminator(std::string bytes) {
  bytes.erase(bytes.find_last_not_of(std::string_view("\0\n", 2)) + 1);
  return bytes;
}

/// The mangled names, a line each, and then the image.
std::string run_compiler(const Request& request, const std::vector<std::string>& options) {
  const Library& api = library();
  std::vector<const char*> names, contents, arguments;
  for (const auto& [name, content] : request.headers) {
    names.push_back(name.c_str());
    contents.push_back(content.c_str());
  }
  for (const auto& option : options) arguments.push_back(option.c_str());

  require_headroom(compiler_bytes, "compiling with NVRTC");
  void* program = nullptr;
  check(api.CreateProgram(&program, request.source.c_str(), request.file_name.c_str(),
                          static_cast<int>(names.size()), contents.data(), names.data()));
  const std::unique_ptr<void*, int (*)(void**)> owner(&program, api.DestroyProgram);
  for (const auto& name : request.expressions) check(api.AddNameExpression(program, name.c_str()));
  trace("compiling {} with NVRTC", request.file_name);
  if (api.CompileProgram(program, static_cast<int>(arguments.size()), arguments.data()) != 0) {
    throw Error(GPULIB_ERROR_COMPILE,
                without_terminator(fetch(program, api.GetProgramLogSize, api.GetProgramLog)));
  }

  std::string packed;
  for (const auto& name : request.expressions) {
    const char* mangled = nullptr;
    check(api.GetLoweredName(program, name.c_str(), &mangled));
    packed += text("{}\n", mangled);
  }
  return packed + (request.machine_code
                       ? fetch(program, api.GetCUBINSize, api.GetCUBIN)
                       : without_terminator(fetch(program, api.GetPTXSize, api.GetPTX)));
}

Hash cache_key(const Request& request, const std::vector<std::string>& options, Hash key) {
  // The file's size tells patch releases apart, which the version does not.
  key.add(library().location.string()).add(version()).add(fs::file_size(library().location));
  key.add(request.source).add(request.file_name).add(request.machine_code);
  for (const auto& [name, content] : request.headers) key.add(name).add(content);
  for (const auto& option : options) key.add(option);
  key.add(options.size());
  for (const auto& expression : request.expressions) key.add(expression);
  return key;
}

}  // namespace

bool available() { return try_library().failure.empty(); }

int version() { return 10 * library().major + library().minor; }

bool knows(int compute_capability) {
  return std::ranges::binary_search(library().architectures, compute_capability);
}

std::vector<fs::path> include_folders() {
  const fs::path beside = library().location.parent_path().parent_path() / "include";
  std::vector<fs::path> folders;
  for (const fs::path& root : {beside, fs::path("/usr/local/cuda/include")}) {
    if (!fs::exists(root / "cuda_fp16.h")) continue;
    folders.push_back(root);
    if (fs::exists(root / "cccl")) folders.push_back(root / "cccl");
    break;
  }
  return folders;
}

Result compile(const Request& request) {
  const auto options = all_options(request);
  const auto run = [&] { return run_compiler(request, options); };
  Result result;
  if (request.files) {
    result.image = compile_cached(cache_key(request, options, *request.files), run);
  } else {
    count(GPULIB_COUNT_COMPILATIONS);
    result.image = run();
  }
  while (result.mangled_names.size() < request.expressions.size()) {
    const size_t end = result.image.find('\n');
    result.mangled_names.push_back(result.image.substr(0, end));
    result.image.erase(0, end + 1);
  }
  return result;
}

}  // namespace gpulib::nvrtc
