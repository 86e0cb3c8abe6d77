// The device, and the transfer and lifetime of arrays.
#include "api/matlab/mex/call.hpp"

namespace gpulib::matlab {
namespace {

void describe_device(Call& call) {
  const gpulib_device_info device = device_info();
  const gpulib_device_properties& limits = device.properties;
  const auto memory = query<gpulib_memory_info>(gpulib_get_memory_info, 0);
  int64_t count = 1;
  for (gpulib_device other = 0;
       gpulib_open_device(std::format("{}:{}", device.backend, count).c_str(), &other) ==
       GPULIB_OK;)
    ++count;
  const std::string capability =
      std::format("{}.{}", limits.compute_capability / 10, limits.compute_capability % 10);
  call.give(struct_of({{"Name", mxCreateString(limits.name)},
                       {"Backend", mxCreateString(device.backend)},
                       {"Index", row_of({device.index + 1})},
                       {"Count", row_of({count})},
                       {"ComputeCapability", mxCreateString(capability.c_str())},
                       {"MaxThreadsPerBlock", row_of({limits.max_threads_per_block})},
                       {"MaxShmemPerBlock", row_of({limits.max_shared_bytes})},
                       {"MaxThreadBlockSize", row_of({limits.max_block, limits.max_block + 3})},
                       {"MaxGridSize", row_of({limits.max_grid, limits.max_grid + 3})},
                       {"MultiprocessorCount", row_of({limits.processors})},
                       {"TotalMemory", row_of({memory.total_bytes})},
                       {"AvailableMemory", row_of({memory.free_bytes})}}));
}

void reset(Call& call) {
  const gpulib_device_info old = device_info();
  if (call.has(0))
    check(gpulib_init(std::format("{}:{}", old.backend, call[0].integer() - 1).c_str()));
  session() = {};
  check(gpulib_trim(old.device));
}

void gather_array(Call& call) {
  const gpulib_array x = call[0].array();
  check(gpulib_evaluate(x));
  mxArray* host = host_array(type_of(x), size_vector(x));
  check(gpulib_get(x, mxGetData(host), count_of(x) * size_of(type_of(x)), GPULIB_ROW_MAJOR));
  call.give(host);
}

void describe_array(Call& call) {
  call.give(row_of(size_vector(call[0].array())));
  if (call.wanted() == 1) return;
  call.give(host_array(real_type(call[0].type()), {0, 0}));
  call.give(mxCreateLogicalScalar(is_complex(call[0].type())));
}

}  // namespace

void add_device(Commands& commands) {
  commands["device"] = describe_device;
  commands["reset"] = reset;
  commands["wait"] = [](Call&) { synchronize(); };
  commands["put"] = [](Call& call) { call.give(with_rank(call[0].array(), 2)); };
  commands["gather"] = gather_array;
  commands["describe"] = describe_array;
  commands["free"] = [](Call& call) { session().objects.erase(call[0].handle()); };
  commands["exists"] = [](Call& call) {
    call.give(mxCreateLogicalScalar(session().objects.contains(call[0].handle())));
  };
  commands["count"] = [](Call& call) {
    call.give(row_of({std::ssize(session().objects), counter(GPULIB_COUNT_PROGRAMS)}));
  };
}

}  // namespace gpulib::matlab
