// The rarer instructions, which are not worth generating code for.
#include <cfenv>
#include <chrono>
#include <cmath>

#include "backends/cpu/simt/runtime/worker.hpp"

namespace gpulib::cpu::simt {
namespace {

/// Sets result 0 of each lane to `function(in, lane)`, where in(i) is that lane's input i.
template <typename Function>
void for_each_result(const Request& request, Function function) {
  Worker& worker = request.worker;
  each_lane(request.mask, [&](int lane) {
    worker.result<uint64_t>(0)[lane] =
        function([&](size_t slot) { return worker.input<uint64_t>(slot)[lane]; }, lane);
  });
}

/// Calls visit(position in the warp, value) for each live member of the lane's collective.
template <typename Visit>
void each_member(const Request& request, int lane, Visit visit) {
  const int warp_start = lane / warp_size * warp_size;
  const auto members = static_cast<uint32_t>(request.worker.input<uint64_t>(1)[lane] &
                                             request.gang.live >> warp_start);
  each_lane(members, [&](int member) {
    visit(member, request.worker.input<uint64_t>(0)[warp_start + member]);
  });
}

void serve_match(const Request& request) {
  const bool wants_all = request.op.has("all");
  for_each_result(request, [&](auto in, int lane) -> uint64_t {
    uint32_t same = 0, different = 0;
    each_member(request, lane, [&](int member, uint64_t value) {
      (value == in(0) ? same : different) |= 1U << member;
    });
    request.worker.result<uint64_t>(1)[lane] = different == 0;
    return wants_all && different != 0 ? 0 : same;
  });
}

void serve_redux(const Request& request) {
  const Op& op = request.op;
  // Flipping the sign bit orders signed values as unsigned ones.
  const uint32_t flip = op.type.is_signed() && !op.has("add") ? 1U << 31 : 0;
  using Combine = uint32_t (*)(uint32_t, uint32_t);
  const Combine combine = op.has("add")   ? +[](uint32_t a, uint32_t b) { return a + b; }
                          : op.has("min") ? +[](uint32_t a, uint32_t b) { return std::min(a, b); }
                          : op.has("max") ? +[](uint32_t a, uint32_t b) { return std::max(a, b); }
                          : op.has("and") ? +[](uint32_t a, uint32_t b) { return a & b; }
                          : op.has("or")  ? +[](uint32_t a, uint32_t b) { return a | b; }
                                          : +[](uint32_t a, uint32_t b) { return a ^ b; };
  const uint32_t identity = op.has("min") || op.has("and") ? ~0U : 0;
  std::pair<int, uint64_t> known = {-1, 0};
  uint32_t total = 0;
  for_each_result(request, [&](auto in, int lane) {
    if (const std::pair collective(lane / warp_size, in(1));
        std::exchange(known, collective) != collective) {
      total = identity;
      each_member(request, lane,
                  [&](int, uint64_t value) { total = combine(total, value ^ flip); });
    }
    return total ^ flip;
  });
}

void serve_fns(const Request& request) {
  for_each_result(request, [](auto in, int) -> uint32_t {
    const uint32_t bits = in(0);
    const int64_t offset = static_cast<int32_t>(in(2));
    int64_t wanted = std::max<int64_t>(std::abs(offset), 1);
    for (uint32_t position = in(1); position < 32; position += offset > 0 ? 1 : -1) {
      if ((bits >> position & 1) && --wanted == 0) return position;
      if (offset == 0) break;
    }
    return ~0U;
  });
}

void serve_directed(const Request& request) {
  const Op& op = request.op;
  const std::string_view name = op.source->opcode;
  std::fesetround(op.has("rz") ? FE_TOWARDZERO : op.has("rm") ? FE_DOWNWARD : FE_UPWARD);
  for_each_result(request, [&](auto in, int) {
    // Volatile, so that the arithmetic stays between the changes of mode.
    const volatile double a = std::bit_cast<double>(in(0)), b = std::bit_cast<double>(in(1)),
                          c = std::bit_cast<double>(in(2));
    const volatile double result = name == "add"    ? a + b
                                   : name == "sub"  ? a - b
                                   : name == "mul"  ? a * b
                                   : name == "div"  ? a / b
                                   : name == "rcp"  ? 1 / a
                                   : name == "sqrt" ? std::sqrt(a)
                                                    : std::fma(a, b, c);
    return std::bit_cast<uint64_t>(double{result});
  });
  std::fesetround(FE_TONEAREST);
}

void serve_timer(const Request& request) {
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  for_each_result(request, [&](auto, int) { return now.count(); });
}

void serve_trap(const Request& request) {
  const std::string_view opcode = request.op.source->opcode;
  throw Fault{std::countr_zero(request.mask),
              opcode == "call"  ? "it calls through a pointer that is not a function's"
              : opcode == "brx" ? "its branch index is out of range"
                                : "it trapped"};
}

void serve_stack_check(const Request& request) {
  const Graph& graph = request.worker.plan().graph;
  each_lane(request.mask, [&](int lane) {
    if (std::cmp_greater(request.worker.input<uint64_t>(0)[lane], graph.local_bytes)) {
      throw Fault{lane, text("stack overflow: it needs more than {} bytes",
                             graph.local_bytes - graph.stack_start)};
    }
  });
}

void serve_malloc(const Request& request) {
  for_each_result(
      request, [&](auto in, int) { return request.worker.launch().kernel_heap.allocate(in(0)); });
}

void serve_free(const Request& request) {
  for_each_result(request, [&](auto in, int lane) {
    if (in(0) != 0 && !request.worker.launch().kernel_heap.free(in(0)))
      throw Fault{lane, text("it frees address {:#x}, which malloc did not give", in(0))};
    return 0;
  });
}

}  // namespace

Service find_service(const Op& op) {
  switch (op.opcode) {
    case Opcode::ld:
    case Opcode::st:
    case Opcode::cp_async: return memory_service(op);
    case Opcode::atom: return atomic_service(op);
    case Opcode::match: return serve_match;
    case Opcode::redux: return serve_redux;
    case Opcode::fns: return serve_fns;
    case Opcode::directed: return serve_directed;
    case Opcode::timer: return serve_timer;
    case Opcode::trap: return serve_trap;
    case Opcode::stack_check: return serve_stack_check;
    case Opcode::vprintf: return serve_printf;
    case Opcode::malloc: return serve_malloc;
    case Opcode::free: return serve_free;
    case Opcode::assert_fail: return serve_assert;
    default: return nullptr;
  }
}

}  // namespace gpulib::cpu::simt
