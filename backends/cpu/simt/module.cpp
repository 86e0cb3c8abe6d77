#include "backends/cpu/simt/module.hpp"

#include <cstring>

#include "backends/cpu/simt/program.hpp"
#include "backends/cpu/simt/runtime/worker.hpp"
#include "core/base/diagnostics.hpp"
#include "core/base/lru_cache.hpp"
#include "core/base/numbers.hpp"

namespace gpulib::cpu::simt {
namespace {

constexpr size_t max_block_shapes = 64;
constexpr int64_t max_threads = 1024;
// A narrower grid would leave too many lanes idle if it ran line by line.
constexpr int64_t min_line_threads = 96;

struct Loaded {
  Machine& machine;
  std::string origin;
  Program program;
  std::byte* data = nullptr;
};

class SimtFunction final : public Function {
 public:
  SimtFunction(const Loaded& module, const ptx::Function& kernel)
      : module_(module), kernel_(kernel) {
    // Lowering finds every instruction that cannot run, whatever the block shape.
    const Graph graph =
        naming_kernel([&] { return lower(module.program, kernel, {1, 1, 1}, false); });
    if (std::cmp_greater(graph.parameter_bytes, module.machine.parameters().size()))
      fail(GPULIB_ERROR_COMPILE, "the parameters of {} are too large", kernel.name);
    properties_ = {kernel.max_threads > 0 ? std::min(kernel.max_threads, max_threads) : max_threads,
                   graph.static_shared_bytes};
  }

  gpulib_function_properties properties() const override { return properties_; }

  void launch(const gpulib_launch& launch, void* const* arguments, Stream* /*stream*/) override {
    naming_kernel([&] {
      const Extents block = {static_cast<int>(launch.block[0]), static_cast<int>(launch.block[1]),
                             static_cast<int>(launch.block[2])};
      const bool wide_grid = block[1] * block[2] > 1 &&
                             launch.grid[0] * block[0] >= min_line_threads &&
                             launch.grid[0] * launch.grid[1] * launch.grid[2] < INT32_MAX;
      Specialisation& prepared = *specialisations_.get(Hash().add_items(block).add(wide_grid), [&] {
        return std::make_unique<Specialisation>(lower(module_.program, kernel_, block, checking()),
                                                block, wide_grid,
                                                Hash(module_.program.hash())
                                                    .add(kernel_.name)
                                                    .add_items(block)
                                                    .add(wide_grid)
                                                    .add(checking()));
      });
      for (int i = 0; i < kernel_.parameter_count; ++i) {
        std::memcpy(&module_.machine.parameters()[prepared.plan.graph.parameter_offsets[i]],
                    arguments[i], kernel_.variables[i].bytes);
      }
      module_.machine.run(prepared, launch, module_.data);
    });
  }

 private:
  template <typename Work>
  std::invoke_result_t<Work> naming_kernel(Work work) const {
    try {
      return work();
    } catch (const Error& error) {
      fail(error.status(), "kernel {} of {}: {}", kernel_.name, module_.origin, error.what());
    }
  }

  const Loaded& module_;
  const ptx::Function& kernel_;
  gpulib_function_properties properties_{};
  LruCache<std::unique_ptr<Specialisation>> specialisations_{max_block_shapes};
};

class SimtModule final : public Module {
 public:
  SimtModule(Machine& machine, std::string_view ptx, const std::string& origin)
      : loaded_{machine, origin, {ptx, origin}} {
    const Program& program = loaded_.program;
    if (program.data_bytes() == 0) return;
    // Fresh pages are zero, and those of a large variable take no memory until they are used.
    pages_ = std::make_unique<Pages>(program.data_bytes() + program.data_alignment() + padding);
    const Address start =
        round_up(static_cast<int64_t>(address_of(pages_->data())), program.data_alignment());
    loaded_.data = pointer_to(start);
    program.initialise(loaded_.data);
    if (!checking()) {
      registrations_.push_back(machine.heap().adopt(start, program.data_bytes() + padding));
      return;
    }
    for (const auto& [variable, offset] : program.data_offsets())
      registrations_.push_back(machine.heap().adopt(start + offset, variable->bytes));
  }

  std::unique_ptr<Function> load_function(const std::string& name) override {
    const ptx::Function* kernel = loaded_.program.find_function(name);
    if (!kernel || !kernel->is_kernel) fail(GPULIB_ERROR_NAME, "there is no kernel '{}'", name);
    return std::make_unique<SimtFunction>(loaded_, *kernel);
  }

  Variable find_variable(const std::string& name) override {
    const ptx::Variable* variable = loaded_.program.find_variable(name);
    const int64_t offset = variable ? loaded_.program.data_offset(*variable) : -1;
    if (offset < 0) fail(GPULIB_ERROR_NAME, "there is no variable '{}'", name);
    return {address_of(loaded_.data) + offset, variable->bytes};
  }

 private:
  static constexpr int64_t padding = 256;

  Loaded loaded_;
  std::unique_ptr<Pages> pages_;
  std::vector<std::unique_ptr<Buffer>> registrations_;
};

}  // namespace

std::unique_ptr<Module> load_module(Machine& machine, std::string_view ptx,
                                    const std::string& origin) {
  return std::make_unique<SimtModule>(machine, ptx, origin);
}

}  // namespace gpulib::cpu::simt
