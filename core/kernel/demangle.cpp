#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include "core/kernel/signature.hpp"

namespace gpulib {

Demangled demangle(const std::string& symbol) {
  // The demangler's recursion grows with the name.
  constexpr size_t max_symbol_length = 16384;
  if (!symbol.starts_with("_Z") || symbol.size() > max_symbol_length) return {symbol, std::nullopt};
  const std::unique_ptr<char, void (*)(void*)> readable(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  if (!readable) return {symbol, std::nullopt};
  std::string_view whole = readable.get();
  if (!whole.ends_with(')')) return {std::string(whole), std::nullopt};
  if (whole.starts_with("void ")) whole.remove_prefix(5);
  size_t open = whole.size() - 1;
  for (int depth = 1; depth > 0 && open > 0;) {
    --open;
    depth += (whole[open] == ')') - (whole[open] == '(');
  }
  return {std::string(whole.substr(0, open)),
          std::string(whole.substr(open + 1, whole.size() - open - 2))};
}

}  // namespace gpulib
