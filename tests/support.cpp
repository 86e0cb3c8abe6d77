#include "tests/support.hpp"

#include <unistd.h>

#include <fstream>

namespace gpulib::test {
namespace {

using boost::unit_test::decorator::precondition;

precondition needs(const char* reason, bool (*holds)()) {
  return precondition([=](boost::unit_test::test_unit_id) {
    boost::test_tools::assertion_result result = holds();
    result.message() << reason;
    return result;
  });
}

bool runs_kernels() { return device_info().properties.mode != GPULIB_MODE_HOST; }

struct TemporaryFolder {
  ~TemporaryFolder() { fs::remove_all(path); }
  fs::path path = fs::temp_directory_path() / ("gpulib-tests-" + std::to_string(getpid()));
};

}  // namespace

// Found from the program's own place, so that a build can be tested after it has been moved.
fs::path build_folder() { return fs::read_symlink("/proc/self/exe").parent_path().parent_path(); }
fs::path source_folder() { return (build_folder() / SOURCE_FROM_BUILD).lexically_normal(); }

std::string read_text(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

fs::path write_temporary(const fs::path& name, std::string_view contents) {
  static const TemporaryFolder folder;
  fs::path path = folder.path / name;
  fs::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << contents;
  return path;
}

precondition needs_kernels() { return needs("this backend runs no custom kernels", runs_kernels); }

precondition needs_toolkit() {
  return needs("it needs the CUDA Toolkit and a backend that runs custom kernels",
               [] { return runs_kernels() && fs::exists(build_folder() / "tests/seeds.ptx"); });
}

precondition needs_gpu() {
  return needs("it needs a GPU and the CUDA Toolkit", [] {
    return device_info().properties.mode == GPULIB_MODE_GPU &&
           fs::exists(build_folder() / "tests/seeds.ptx");
  });
}

boost::test_tools::predicate_result fails(gpulib_status status,
                                          std::initializer_list<std::string_view> parts,
                                          const std::function<void()>& work) {
  boost::test_tools::predicate_result result(false);
  try {
    work();
    result.message() << "it succeeded";
  } catch (const Failure& failure) {
    const std::string_view message = failure.what();
    result = failure.status == status && std::ranges::all_of(parts, [&](std::string_view part) {
               return message.contains(part);
             });
    result.message() << "status " << failure.status << ": " << message;
  }
  return result;
}

Handle scale_kernel(const char* prototype) {
  return load_function(load_module_file(source_folder() / "tests/data/scale.ptx"), nullptr,
                       prototype);
}

}  // namespace gpulib::test
