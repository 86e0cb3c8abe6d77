#include "tools/cli/npy.hpp"

#include "tests/fuzz/fuzz.hpp"

void read(std::string_view input) { gpulib::cli::decode_npy(input); }
