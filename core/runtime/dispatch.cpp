#include "core/runtime/dispatch.hpp"

#include <algorithm>
#include <map>

#include "core/base/diagnostics.hpp"
#include "core/base/numbers.hpp"
#include "core/device/iteration.hpp"
#include "core/device/primitives.hpp"

namespace gpulib {
namespace {

/// Host copies of the device memory that one operation uses.
class Mirror {
 public:
  explicit Mirror(Context& context) : context_(context) {
    count(GPULIB_COUNT_FALLBACKS);
    trace("{} lacks an array operation; running it on host", context.name());
  }

  /// Replaces a device address by that of its copy. Equal addresses share one.
  void map(Address& address, int64_t bytes, bool written) {
    if (address == 0 || context_.properties().host_addressable) return;
    Copy& copy = copies_[address];
    copy.bytes.resize(std::max<size_t>(copy.bytes.size(), bytes));
    copy.written |= written;
    copy.users.push_back(&address);
  }

  template <typename Job>
  void run(const Job& job) {
    static Device* const host = make_host_backend()->open_device(0).release();
    Device& device = context_.device();
    device.synchronize(nullptr);
    for (auto& [address, copy] : copies_) {
      device.download(copy.bytes.data(), address, std::ssize(copy.bytes), nullptr, true);
      for (Address* user : copy.users) *user = address_of(copy.bytes.data());
    }
    host->run(job);
    for (const auto& [address, copy] : copies_) {
      if (copy.written)
        device.upload(address, copy.bytes.data(), std::ssize(copy.bytes), nullptr, true);
    }
  }

 private:
  struct Copy {
    std::vector<std::byte> bytes;
    std::vector<Address*> users;
    bool written = false;
  };
  Context& context_;
  std::map<Address, Copy> copies_;
};

template <typename Job>
bool offer(Context& context, const Job& job) {
  announce_wait();
  return context.device().run(job);
}

int64_t matrix_elements(const gpulib_matrix& matrix, int64_t batch, int64_t rows, int64_t columns) {
  if (matrix.transposed) std::swap(rows, columns);
  return (batch - 1) * matrix.batch_stride + (rows - 1) * matrix.leading + columns;
}

}  // namespace

void dispatch(Context& context, const gpulib_program_run& run) {
  count(GPULIB_COUNT_PROGRAMS);
  if (offer(context, run)) return;
  Mirror mirror(context);
  const gpulib_program& program = *run.program;
  std::vector operands(run.operands, run.operands + program.operand_count);
  for (int i = 0; i < program.operand_count; ++i) {
    mirror.map(operands[i].address, operands[i].length * size_of(program.operand_types[i]),
               role_of(program, i) >= Role::stored);
  }
  gpulib_program_run job = run;
  job.operands = operands.data();
  mirror.run(job);
}

void dispatch(Context& context, const gpulib_product& product) {
  if (offer(context, product)) return;
  Mirror mirror(context);
  gpulib_product job = product;
  const int size = size_of(job.dtype);
  mirror.map(job.a.address, matrix_elements(job.a, job.batch, job.m, job.k) * size, false);
  mirror.map(job.b.address, matrix_elements(job.b, job.batch, job.k, job.n) * size, false);
  mirror.map(job.c, job.batch * job.m * job.n * size, true);
  mirror.run(job);
}

void dispatch(Context& context, const gpulib_transform& transform) {
  if (offer(context, transform)) return;
  Mirror mirror(context);
  gpulib_transform job = transform;
  const auto bytes = [&](int64_t elements, bool real) {
    return elements * job.batch * size_of(real ? real_type(job.dtype) : job.dtype);
  };
  mirror.map(job.input, bytes(sizes_of(job).input, job.kind == GPULIB_FFT_FROM_REAL), false);
  mirror.map(job.output, bytes(sizes_of(job).output, job.kind == GPULIB_FFT_TO_REAL), true);
  mirror.run(job);
}

void dispatch(Context& context, const gpulib_scan& scan) {
  if (offer(context, scan)) return;
  Mirror mirror(context);
  gpulib_scan job = scan;
  const int64_t bytes = job.outer * job.length * job.inner * size_of(job.dtype);
  mirror.map(job.input, bytes, false);
  mirror.map(job.output, bytes, true);
  mirror.run(job);
}

void dispatch(Context& context, const gpulib_sorting& sorting) {
  if (offer(context, sorting)) return;
  Mirror mirror(context);
  gpulib_sorting job = sorting;
  mirror.map(job.keys, job.rows * job.length * size_of(job.dtype), true);
  mirror.map(job.positions, job.rows * job.length * size_of(GPULIB_INT64), true);
  mirror.run(job);
}

void dispatch(Context& context, const gpulib_compaction& compaction) {
  if (offer(context, compaction)) return;
  Mirror mirror(context);
  gpulib_compaction job = compaction;
  mirror.map(job.flags, job.length, false);
  mirror.map(job.counts, ceil_div(job.length, GPULIB_COMPACTION_CHUNK) * 8, true);
  mirror.map(job.positions, job.found * 8, true);
  mirror.run(job);
}

}  // namespace gpulib
