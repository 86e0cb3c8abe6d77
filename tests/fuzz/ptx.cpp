// From text to machine code, which is not run.
#include "backends/cpu/simt/program.hpp"
#include "backends/cpu/simt/state.hpp"
#include "core/kernel/image.hpp"
#include "tests/fuzz/fuzz.hpp"

using namespace gpulib;
using namespace gpulib::cpu;

void read(std::string_view input) {
  for (const Entry& entry : Image::describe_ptx(input, "input").entries) entry.describe();
  const simt::Program program(input, "input");
  const simt::Extents block = input.size() % 2 ? simt::Extents{64, 1, 1} : simt::Extents{8, 5, 1};
  for (const ptx::Function& kernel : program.functions()) {
    if (!kernel.is_kernel || !kernel.is_defined) continue;
    const simt::Plan plan(lower(program, kernel, block, input.size() % 3 == 0), block, true);
    compile_object([&](Builder& builder) { emit_chunk(builder, plan, 0, input.size() % 4 < 2); });
  }
}
