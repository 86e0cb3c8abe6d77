#pragma once

#include "core/kernel/signature.hpp"
#include "core/runtime/context.hpp"

namespace gpulib {

struct Entry {
  std::string symbol;
  Demangled readable;
  Parameters layout;  ///< what the PTX or the machine code says
  std::vector<int64_t> required_block;

  /// Like "k<float>(float*, int)".
  std::string describe() const;
};

/// PTX or machine code that a backend has loaded.
struct Image {
  /// Reads the entries and variables of PTX. The backend's module is the caller's to set.
  static Image describe_ptx(std::string_view ptx, const std::string& origin);
  static Image load(Context& context, int format, std::string_view bytes,
                    const std::string& origin);

  std::unique_ptr<Module> module;
  std::vector<Entry> entries;
  /// Global and constant variables, apart from those whose initial values are addresses.
  std::vector<std::string> variables;
};

/// The entries that a user's name means, by the first rule that finds any: the symbol, the
/// readable name with or without parameters or namespaces, a part of the symbol.
std::vector<const Entry*> match_entries(const std::vector<Entry>& entries, std::string_view name,
                                        bool allow_parts);

}  // namespace gpulib
