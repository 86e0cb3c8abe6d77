// Modules and functions, under gpulib.Kernel.
#include <nanobind/stl/array.h>
#include <nanobind/stl/tuple.h>

#include <csignal>

#include "binding.hpp"

namespace gpulib::python {
namespace {

struct Module : Handle {
  using Handle::Handle;
};

struct Function : Handle {
  using Handle::Handle;
  gpulib_function_info info() const {
    return query<gpulib_function_info>(gpulib_get_function_info, *this);
  }
};

/// Python only notes a SIGINT until the interpreter runs again, so while a kernel has the main
/// thread, the signal must also cancel it.
class CancelOnInterrupt {
 public:
  CancelOnInterrupt() {
    sigaction(SIGINT, nullptr, &previous_);
    is_installed_ = !(previous_.sa_flags & SA_SIGINFO) && previous_.sa_handler != SIG_DFL &&
                    previous_.sa_handler != SIG_IGN;
    struct sigaction ours = previous_;
    ours.sa_handler = [](int signal) {
      gpulib_cancel();
      previous_.sa_handler(signal);
    };
    if (is_installed_) sigaction(SIGINT, &ours, nullptr);
  }
  ~CancelOnInterrupt() {
    if (is_installed_) sigaction(SIGINT, &previous_, nullptr);
  }

 private:
  static inline struct sigaction previous_;
  bool is_installed_;
};

void launch(const Function& function, const std::array<int64_t, 3>& grid,
            const std::array<int64_t, 3>& block, int64_t shared_bytes,
            const std::vector<nb::handle>& arguments, bool interruptible) {
  std::vector<gpulib_value> values;
  for (const nb::handle argument : arguments) {
    const bool is_bytes = nb::isinstance<nb::bytes>(argument);
    values.push_back(is_bytes ? gpulib_value{.kind = GPULIB_VALUE_BYTES,
                                             .bytes = PyBytes_AsString(argument.ptr()),
                                             .size = PyBytes_Size(argument.ptr())}
                              : to_value(argument));
  }
  const gpulib_launch shape{
      {grid[0], grid[1], grid[2]}, {block[0], block[1], block[2]}, shared_bytes};
  std::optional<CancelOnInterrupt> guard;
  if (interruptible) guard.emplace();
  try {
    call(gpulib_execute_function, function, &shape, values.data(), values.size(), 0);
  } catch (const nb::python_error&) {
    guard.reset();
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    throw;
  }
}

std::vector<const char*> words_of(const std::vector<std::string>& options) {
  std::vector<const char*> words(options.size());
  std::ranges::transform(options, words.begin(), &std::string::c_str);
  return words;
}

}  // namespace

void bind_kernels(nb::module_& module) {
  using Options = std::vector<std::string>;
  const nb::class_<Module> module_class(module, "Module");
  module.def(
      "load_module", [](const Device& device, const nb::bytes& code, const Options& options) {
        return Module(query<gpulib_module>(gpulib_load_module, device.handle, code.c_str(),
                                           code.size(), words_of(options).data(), options.size()));
      });
  module.def(
      "load_module_file", [](const Device& device, const nb::bytes& path, const Options& options) {
        return Module(query<gpulib_module>(gpulib_load_module_file, device.handle, path.c_str(),
                                           words_of(options).data(), options.size()));
      });
  module.def(
      "cancel", [] { gpulib_cancel(); }, "End the kernels that other threads are running on cpu.");

  const auto parameters = [](const Function& function) {
    std::vector<std::tuple<std::string, bool>> all;
    for (int i = 0; i < function.info().input_count; ++i) {
      const auto parameter = query<gpulib_parameter_info>(gpulib_get_parameter_info, function, i);
      all.emplace_back(parameter.type, parameter.is_output != 0);
    }
    return all;
  };
  nb::class_<Function>(module, "Function")
      .def("__init__",
           [](Function* self, const Module& from, const std::string& name,
              const nb::bytes& prototype) {
             new (self) Function(query<gpulib_function>(gpulib_load_function, from, name.c_str(),
                                                        prototype.c_str()));
           })
      .def_prop_ro("entry_point", [](const Function& self) { return self.info().entry_point; })
      .def_prop_ro("signature", [](const Function& self) { return self.info().signature; })
      .def_prop_ro("max_threads_per_block",
                   [](const Function& self) { return self.info().max_threads_per_block; })
      .def_prop_ro("parameters", parameters)
      .def("launch", launch)
      .def("put_variable",
           [](const Function& self, const std::string& name, const nb::bytes& data) {
             call(gpulib_put_variable, self, name.c_str(), data.c_str(), data.size());
           })
      .def("get_variable", [](const Function& self, const std::string& name) {
        std::string data(query<int64_t>(gpulib_get_variable_size, self, name.c_str()), '\0');
        call(gpulib_get_variable, self, name.c_str(), data.data(), data.size());
        return nb::bytes(data.data(), data.size());
      });
}

}  // namespace gpulib::python
