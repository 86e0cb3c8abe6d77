#include "api/cudart/linking.hpp"
#include "tests/fuzz/fuzz.hpp"

using namespace gpulib::cudart;

void read(std::string_view input) {
  if (const auto ptx = find_ptx(input, 80)) link({*ptx, *ptx});
}
