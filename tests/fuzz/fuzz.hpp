// Each file here defines `read`, which may refuse its input only by an ordinary error.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string_view>

void read(std::string_view input);

// NOLINTNEXTLINE(misc-definitions-in-headers): each program has one source file
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    read({reinterpret_cast<const char*>(data), size});
  } catch (const std::runtime_error&) {
    return 0;
  }
  return 0;
}
