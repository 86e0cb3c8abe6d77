#include "core/kernel/signature.hpp"
#include "tests/fuzz/fuzz.hpp"

using namespace gpulib;

void read(std::string_view input) {
  if (input.starts_with("_Z")) {
    parse_canonical(demangle(std::string(input)).parameters.value_or(""));
  } else if (input.starts_with(' ')) {
    parse_canonical(input);
  } else {
    parse_prototype(input, "k", [](const std::string&) { return std::nullopt; });
  }
}
