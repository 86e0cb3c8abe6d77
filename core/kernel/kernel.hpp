#pragma once

#include "core/array/array.hpp"
#include "core/kernel/kernel_module.hpp"

namespace gpulib {

/// An array, which the caller keeps alive; or else raw bytes, if there are any; or else a scalar.
struct Argument {
  const Array* array = nullptr;
  std::optional<std::span<const std::byte>> bytes;
  Scalar scalar = false;
};

/// A function of a module, which checks every launch against its signature.
class Kernel {
 public:
  Kernel(std::shared_ptr<KernelModule> module, const std::string& name,
         const std::string& prototype);

  Context& context() const { return module_->context(); }
  KernelModule& module() const { return *module_; }
  const Entry& entry() const { return *resolved_.entry; }
  const Parameters& parameters() const { return resolved_.parameters; }
  const gpulib_function_properties& properties() const { return properties_; }
  /// Like "k<float>(float*, int)".
  const std::string& signature() const { return signature_; }

  void launch(const gpulib_launch& launch, std::span<const Argument> arguments,
              const StreamPtr& stream);

 private:
  void check_launch(const gpulib_launch& launch) const;
  void check_array(size_t index, const Array& array) const;
  void pack_value(size_t index, const Argument& argument, std::byte* slot) const;
  void pack_scalar(size_t index, const Scalar& scalar, std::byte* slot) const;
  [[noreturn]] void refuse(size_t index, gpulib_status status, std::string_view given) const;

  std::shared_ptr<KernelModule> module_;
  Resolved resolved_;
  std::unique_ptr<Function> function_;
  gpulib_function_properties properties_;
  std::string signature_;
  std::vector<std::byte> packed_;  ///< the arguments of the launch in hand
  std::vector<void*> slots_;
};

}  // namespace gpulib
