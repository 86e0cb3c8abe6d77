// From LLVM IR to callable code. This header is free of LLVM's.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "core/base/hash.hpp"

namespace gpulib::cpu {

enum class Isa : uint8_t { sse2, avx2, avx512 };

/// The best that the processor has, or a lower one named by GPULIB_CPU_ISA.
Isa target_isa();
inline int vector_bytes() { return 16 << static_cast<int>(target_isa()); }
/// Whether dividing doubles, or taking their roots, costs only a few multiplications' time.
bool has_fast_divider();

class Builder;

/// A compiled function, which is unloaded with this object.
class Code {
 public:
  /// `emit` defines the function through the Builder, and is called only if the disk cache has
  /// nothing for `key`. The function may call SLEEF and the C library.
  Code(const Hash& key, const std::function<void(Builder&)>& emit);
  ~Code();
  Code(const Code&) = delete;
  Code& operator=(const Code&) = delete;

  template <typename Function>
  Function* entry() const {
    return reinterpret_cast<Function*>(address_);
  }

 private:
  struct Loaded;
  std::unique_ptr<Loaded> loaded_;
  void* address_ = nullptr;
};

inline constexpr const char* entry_symbol = "run";

/// The relocatable object for what `emit` defines.
std::string compile_object(const std::function<void(Builder&)>& emit);
/// Stands for the compiler, its settings and the processor.
const Hash& compiler_key();

}  // namespace gpulib::cpu
