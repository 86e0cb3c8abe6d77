// The module, its exceptions and its devices.
#include <array>

#include "binding.hpp"

namespace gpulib::python {
namespace {

std::array<nb::handle, GPULIB_ERROR_RANGE + 1> exceptions;

nb::handle add_exception(nb::module_& module, const char* name, const nb::tuple& bases) {
  const nb::handle type =
      PyErr_NewException((std::string("gpulib._core.") + name).c_str(), bases.ptr(), nullptr);
  module.attr(name) = type;
  return type;
}

}  // namespace

void raise(gpulib_status status, const std::string& message) {
  // Compilers quote source lines, which need not be UTF-8.
  const nb::object text =
      nb::steal(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "replace"));
  PyErr_SetObject(
      exceptions[static_cast<size_t>(status) < exceptions.size() ? status : GPULIB_OK].ptr(),
      text.ptr());
  throw nb::python_error();
}

nb::object python_part(const char* module, const char* name) {
  return nb::module_::import_(module).attr(name);
}

void bind_errors(nb::module_& module) {
  const nb::handle base =
      add_exception(module, "Error", nb::make_tuple(nb::handle(PyExc_Exception)));
  const auto add = [&](const char* name, auto*... builtins) {
    return add_exception(module, name, nb::make_tuple(base, nb::handle(builtins)...));
  };
  exceptions.fill(add("DeviceError", PyExc_RuntimeError));
  exceptions[GPULIB_ERROR_VALUE] = add("BadValueError", PyExc_ValueError);
  exceptions[GPULIB_ERROR_TYPE] = add("BadTypeError", PyExc_TypeError);
  exceptions[GPULIB_ERROR_INDEX] = add("BadIndexError", PyExc_IndexError, PyExc_ValueError);
  exceptions[GPULIB_ERROR_RANGE] = add("RangeError", PyExc_OverflowError, PyExc_ValueError);
  exceptions[GPULIB_ERROR_MEMORY] = add("OutOfMemoryError", PyExc_MemoryError);
  exceptions[GPULIB_ERROR_FILE] = add("FileError", PyExc_OSError);
  exceptions[GPULIB_ERROR_NAME] = add("UnknownNameError", PyExc_LookupError);
  exceptions[GPULIB_ERROR_COMPILE] = add("CompileError", PyExc_RuntimeError);
  exceptions[GPULIB_ERROR_KERNEL] = add("KernelError", PyExc_RuntimeError);
  exceptions[GPULIB_ERROR_UNSUPPORTED] = add("UnsupportedError", PyExc_NotImplementedError);
}

gpulib_device to_device(nb::handle device) {
  if (device.is_none()) return 0;
  if (nb::isinstance<Device>(device)) return nb::cast<Device>(device).handle;
  if (!nb::isinstance<nb::str>(device))
    raise(GPULIB_ERROR_TYPE, "a device is a gpulib.Device or a name such as 'cuda:0'");
  return query<gpulib_device>(gpulib_open_device, nb::borrow<nb::str>(device).c_str());
}

void bind_devices(nb::module_& module) {
  const auto memory = [](const Device& device) {
    const auto info = query<gpulib_memory_info>(gpulib_get_memory_info, device.handle);
    nb::typed<nb::dict, std::string, int64_t> result;
    result["total_bytes"] = info.total_bytes;
    result["free_bytes"] = info.free_bytes;
    result["used_bytes"] = info.used_bytes;
    result["peak_bytes"] = info.peak_bytes;
    result["cached_bytes"] = info.cached_bytes;
    result["fft_plans"] = info.fft_plans;
    return result;
  };
  nb::class_<Device>(module, "Device", "A device such as 'cuda:0'; with no name, the default one.")
      .def(
          "__init__",
          [](Device* self, nb::handle name) {
            new (self) Device{Device{to_device(name)}.info().device};
          },
          "name"_a = nb::none())
      .def("__str__", [](const Device& device) { return device.info().name; })
      .def("__repr__",
           [](const Device& device) {
             return std::string("gpulib.Device('") + device.info().name + "')";
           })
      .def(
          "__eq__",
          [](const Device& device, nb::handle other) {
            return nb::isinstance<Device>(other) && device.handle == to_device(other);
          },
          "other"_a.none())
      .def("__hash__", [](const Device& device) { return static_cast<uint32_t>(device.handle); })
      .def(
          "__reduce__",
          [](const Device& device) {
            return nb::make_tuple(nb::type<Device>(), nb::make_tuple(device.info().name));
          },
          nb::sig("def __reduce__(self) -> tuple[type[Device], tuple[str]]"))
      .def_prop_ro("backend", [](const Device& device) { return device.info().backend; })
      .def_prop_ro("index", [](const Device& device) { return device.info().index; })
      .def_prop_ro("description",
                   [](const Device& device) { return std::string(device.info().properties.name); })
      .def_prop_ro(
          "host_addressable",
          [](const Device& device) { return device.info().properties.host_addressable != 0; })
      .def("memory", memory,
           "Bytes in all, free, in use, at the peak and cached, and the number of FFT plans.")
      .def(
          "trim", [](const Device& device) { call(gpulib_trim, device.handle); },
          "Give cached memory back to the system.")
      .def(
          "set_memory_limit",
          [](const Device& device, int64_t bytes) {
            call(gpulib_set_memory_limit, device.handle, bytes);
          },
          "bytes"_a);

  module.def(
      "init", [](const std::string& backend) { call(gpulib_init, backend.c_str()); },
      "backend"_a = "", "Choose the default device, as GPULIB_BACKEND does.");
  module.def(
      "devices",
      [] {
        std::vector<Device> devices;
        for (int i = 0; i < query<int32_t>(gpulib_count_backends); ++i) {
          const auto backend = query<gpulib_backend_info>(gpulib_get_backend_info, i);
          for (int64_t index = 0; index < backend.device_count; ++index) {
            devices.push_back({query<gpulib_device>(
                gpulib_open_device, (backend.name + (":" + std::to_string(index))).c_str())});
          }
        }
        return devices;
      },
      "Every device that can be used.");
  module.def(
      "counters",
      [] {
        nb::typed<nb::dict, std::string, int64_t> values;
        gpulib_counter counter = 0;
        for (const char* name : {"compilations", "cache_hits", "programs", "launches", "fallbacks"})
          values[name] = query<int64_t>(gpulib_get_counter, counter++);
        return values;
      },
      "How many times each of these has happened in this process.");
  module.attr("version") = query<const char*>(gpulib_version);
}

}  // namespace gpulib::python

NB_MODULE(_core, module) {
  using namespace gpulib::python;
  nb::set_leak_warnings(false);
  bind_errors(module);
  bind_devices(module);
  nb::class_<Array> array(module, "Array", nb::is_weak_referenceable(), nb::pooled(),
                          "An array on a device. Make one with asarray, zeros and their like.");
  array_type = reinterpret_cast<PyTypeObject*>(array.ptr());
  gpulib_set_wait_hook(QuickCall::before_waiting);
  bind_array(module, array);
  bind_methods(module, array);
  bind_subscripts(array);
  bind_operations(module, array);
  bind_functions(module);
  bind_exchange(module);
  bind_kernels(module);
}
