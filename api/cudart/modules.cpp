#include "api/cudart/modules.hpp"

#include <fatbinary_section.h>

#include <algorithm>
#include <cerrno>
#include <list>
#include <optional>

#include "api/cudart/fat_binary.hpp"
#include "api/cudart/linking.hpp"
#include "api/cudart/memory.hpp"

namespace gpulib::cudart {
namespace {

/// One source file's code, or with -rdc the whole program's.
struct Unit {
  const __fatBinC_Wrapper_t* wrapper;
  Handle module;
  int architecture = 0;
};

struct KernelName {
  Unit* unit;
  const char* symbol;
  std::optional<Kernel> loaded;
};

struct Variable {
  Unit* unit;
  const char* symbol;
  size_t bytes;
  void** managed;  ///< the program's pointer to it, if it is __managed__
  void* address = nullptr;
};

struct Registry {
  std::list<Unit> units;
  std::unordered_map<const void*, KernelName> kernels;
  std::unordered_map<const void*, Variable> variables;
};

Registry& registry() { return lasting<Registry>(); }
Unit* unit_of(void** handle) { return reinterpret_cast<Unit*>(handle); }

std::optional<Ptx> ptx_of(const __fatBinC_Wrapper_t& wrapper) {
  const int capability = device().properties.compute_capability;
  if (wrapper.version != FATBINC_LINK_VERSION)
    return find_ptx(container_at(wrapper.data), capability);
  std::vector<Ptx> parts;
  for (auto* part = static_cast<const void* const*>(wrapper.filename_or_fatbins); *part; ++part) {
    if (auto ptx = find_ptx(container_at(*part), capability)) parts.push_back(std::move(*ptx));
  }
  return link(std::move(parts));
}

gpulib_module module_of(Unit& unit) try {
  if (unit.module != 0) return unit.module;
  const gpulib_device_properties& properties = device().properties;
  const bool is_gpu = properties.mode == GPULIB_MODE_GPU;
  const std::optional<Ptx> ptx = ptx_of(*unit.wrapper);
  if (!ptx && !is_gpu) {
    refuse(cudaErrorNoKernelImageForDevice,
           std::string(program_invocation_name) +
               " has machine code but no PTX. Build it again with nvcc -cudart shared "
               "-arch=compute_75, and no other -arch, -code or -gencode");
  }
  const bool uses_ptx = ptx && !(is_gpu && ptx->architecture > properties.compute_capability);
  const std::string_view code = uses_ptx ? ptx->text : container_at(unit.wrapper->data);
  unit.module = make(gpulib_load_module, 0, code.data(), std::ssize(code), nullptr, 0);
  unit.architecture = ptx ? ptx->architecture : properties.compute_capability;
  return unit.module;
} catch (const client::Failure&) {
  throw;
} catch (const std::runtime_error& damage) {
  refuse(cudaErrorInvalidKernelImage, damage.what());
}

Kernel load(const KernelName& name) {
  Kernel kernel{client::load_function(module_of(*name.unit), name.symbol)};
  kernel.info = query<gpulib_function_info>(gpulib_get_function_info, kernel.function);
  for (int i = 0; i < kernel.info.input_count; ++i) {
    kernel.parameter_bytes.push_back(
        query<gpulib_parameter_info>(gpulib_get_parameter_info, kernel.function, i).bytes);
  }
  kernel.architecture = name.unit->architecture;
  kernel.max_dynamic_shared_bytes =
      static_cast<int64_t>(properties().sharedMemPerBlock) - kernel.info.static_shared_bytes;
  return kernel;
}

void* address_of(Variable& variable) {
  if (variable.address) return variable.address;
  variable.address =
      query<void*>(gpulib_get_variable_address, module_of(*variable.unit), variable.symbol);
  add_variable(variable.address, variable.bytes, variable.managed != nullptr);
  if (variable.managed) *variable.managed = variable.address;
  return variable.address;
}

Variable& find_variable(const void* symbol) {
  auto& variables = registry().variables;
  auto found = variables.find(symbol);
  // In host code, the name of a managed variable is the variable itself.
  if (found == variables.end() && symbol) {
    found = std::ranges::find_if(variables, [&](const auto& item) {
      return item.second.managed && item.second.address == symbol;
    });
  }
  require(found != variables.end(), cudaErrorInvalidSymbol);
  return found->second;
}

}  // namespace

Kernel& find_kernel(const void* stub) {
  const auto found = registry().kernels.find(stub);
  require(found != registry().kernels.end(), cudaErrorInvalidDeviceFunction);
  KernelName& name = found->second;
  return name.loaded ? *name.loaded : name.loaded.emplace(load(name));
}

void* symbol_address(const void* symbol, size_t offset, size_t bytes) {
  Variable& variable = find_variable(symbol);
  require(offset <= variable.bytes && bytes <= variable.bytes - offset);
  return static_cast<char*>(address_of(variable)) + offset;
}

// Host code has the addresses of managed variables, so their units stay.
void unload_modules() {
  std::vector<const Unit*> kept;
  for (const auto& [symbol, variable] : registry().variables) {
    if (variable.managed) kept.push_back(variable.unit);
  }
  const auto goes = [&](const Unit* unit) { return !std::ranges::contains(kept, unit); };
  for (auto& [stub, kernel] : registry().kernels) kernel.loaded.reset();
  for (auto& [symbol, variable] : registry().variables) {
    if (goes(variable.unit)) remove_variable(std::exchange(variable.address, nullptr));
  }
  for (Unit& unit : registry().units) {
    if (goes(&unit)) unit.module = Handle();
  }
}

}  // namespace gpulib::cudart

using namespace gpulib::cudart;

cudaError_t cudaGetSymbolAddress(void** address, const void* symbol) {
  return entry([&] { required(address) = symbol_address(symbol, 0, 0); });
}
cudaError_t cudaGetSymbolSize(size_t* bytes, const void* symbol) {
  return entry([&] { required(bytes) = find_variable(symbol).bytes; });
}

// What nvcc's generated code calls, as declared in the Toolkit's crt/host_runtime.h.
#pragma GCC visibility push(default)
extern "C" {

void** __cudaRegisterFatBinary(void* wrapper) {
  Unit* unit = nullptr;
  inquiry([&] {
    unit = &registry().units.emplace_back(Unit{static_cast<__fatBinC_Wrapper_t*>(wrapper)});
  });
  return reinterpret_cast<void**>(unit);
}
void __cudaRegisterFatBinaryEnd(void**) {}

void __cudaUnregisterFatBinary(void** handle) {
  inquiry([&] {
    const auto is_its = [&](const auto& item) { return item.second.unit == unit_of(handle); };
    for (const auto& item : registry().variables) {
      if (is_its(item)) remove_variable(item.second.address);
    }
    std::erase_if(registry().variables, is_its);
    std::erase_if(registry().kernels, is_its);
    registry().units.remove_if([&](const Unit& unit) { return &unit == unit_of(handle); });
  });
}

void __cudaRegisterFunction(void** handle, const char* stub, char*, const char* symbol, int, uint3*,
                            uint3*, dim3*, dim3*, int*) {
  inquiry([&] { registry().kernels.emplace(stub, KernelName{unit_of(handle), symbol}); });
}
void __cudaRegisterVar(void** handle, char* twin, char*, const char* symbol, int, size_t bytes, int,
                       int) {
  inquiry([&] { registry().variables.emplace(twin, Variable{unit_of(handle), symbol, bytes}); });
}
void __cudaRegisterManagedVar(void** handle, void** pointer, char*, const char* symbol, int,
                              size_t bytes, int, int) {
  inquiry([&] {
    registry().variables.emplace(pointer, Variable{unit_of(handle), symbol, bytes, pointer});
  });
}

char __cudaInitModule(void** handle) {
  return inquiry([&] {
           for (auto& [symbol, variable] : registry().variables) {
             if (variable.managed && variable.unit == unit_of(handle)) address_of(variable);
           }
         }) == cudaSuccess;
}
}
#pragma GCC visibility pop
