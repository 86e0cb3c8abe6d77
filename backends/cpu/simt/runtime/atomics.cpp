// atom and red. Lanes take their turns in order.
#include <cmath>

#include "backends/cpu/simt/runtime/worker.hpp"

namespace gpulib::cpu::simt {
namespace {

float flushed(float value) {
  return std::fpclassify(value) == FP_SUBNORMAL ? std::copysign(0.0F, value) : value;
}

uint16_t add_halves(uint16_t a, uint16_t b) {
  const auto widen = [](uint16_t bits) {
    return static_cast<float>(std::bit_cast<_Float16>(bits));
  };
  return std::bit_cast<uint16_t>(static_cast<_Float16>(widen(a) + widen(b)));
}

uint16_t add_bfloats(uint16_t a, uint16_t b) {
  const float sum =
      std::bit_cast<float>(uint32_t{a} << 16) + std::bit_cast<float>(uint32_t{b} << 16);
  const auto bits = std::bit_cast<uint32_t>(sum);
  return std::isnan(sum) ? 0x7FFF : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

template <auto add>
constexpr auto add_pairs = [](uint32_t a, uint32_t b, uint32_t) {
  return add(a, b) | uint32_t{add(a >> 16, b >> 16)} << 16;
};

[[noreturn, gnu::noinline]] void refuse_misaligned(int lane, Address address) {
  throw Fault{lane, text("its atomic operation at address {:#x} is misaligned", address)};
}

/// Only this thread ever touches the block's shared memory.
template <typename T, typename Update>
void update_shared(const Request& request) {
  Worker& worker = request.worker;
  const uint32_t* addresses = worker.input<uint32_t>(0);
  const T *first = worker.input<T>(1), *second = worker.input<T>(2);
  T* results = worker.result<T>(0);
  std::byte* const shared = worker.shared;
  const uint32_t offset = request.op.offset, places = worker.shared_bytes / sizeof(T);
  const bool has_result = !request.op.results.empty();
  const auto update = [&](int lane, bool returns) {
    // Rotating moves a misaligned address's low bits to the top, so one test finds both faults.
    const uint32_t address = addresses[lane] + offset,
                   place = std::rotr(address, std::countr_zero(sizeof(T)));
    if (place >= places) [[unlikely]] {
      locate_shared(request, lane, address, sizeof(T), "it updates");
      refuse_misaligned(lane, address);
    }
    T& target = reinterpret_cast<T*>(shared)[place];
    const T old = target;
    target = Update()(old, first[lane], second[lane]);
    if (returns) results[lane] = old;
  };
  if (has_result) return each_lane(request.mask, [&](int lane) { update(lane, true); });
  each_lane(request.mask, [&](int lane) { update(lane, false); });
}

/// Neighbouring lanes with one address share one exchange with memory.
template <typename T, typename Update>
void update_global(const Request& request) {
  Worker& worker = request.worker;
  const uint64_t* addresses = worker.input<uint64_t>(0);
  const T *first = worker.input<T>(1), *second = worker.input<T>(2);
  T* results = worker.result<T>(0);
  for (uint64_t rest = request.mask; rest != 0;) {
    const int leader = std::countr_zero(rest);
    const Address address = addresses[leader] + request.op.offset;
    const bool is_known = worker.windows[request.op.window].range.holds(address, sizeof(T));
    auto* place =
        is_known ? pointer_to<T>(address)
                 : reinterpret_cast<T*>(locate(request, leader, address, sizeof(T), "it updates"));
    if (address % sizeof(T) != 0) refuse_misaligned(leader, address);
    const std::atomic_ref<T> target(*place);
    const uint64_t run = rest;
    for (T old = target.load();;) {
      T value = old;
      for (rest = run; rest != 0 && addresses[std::countr_zero(rest)] == addresses[leader];
           rest &= rest - 1) {
        const int lane = std::countr_zero(rest);
        results[lane] = value;
        value = Update()(value, first[lane], second[lane]);
      }
      if (value == old || target.compare_exchange_weak(old, value)) break;
    }
  }
}

template <typename T, typename Update>
Service service_for(const Op& op, Update) {
  return op.space == Space::shared ? update_shared<T, Update> : update_global<T, Update>;
}

template <typename T>
Service integer_service(const Op& op) {
  using Signed = std::make_signed_t<T>;
  const auto use = [&](auto update) { return service_for<T>(op, update); };
  if (op.has("add")) return use([](T old, T b, T) -> T { return old + b; });
  if (op.has("and")) return use([](T old, T b, T) -> T { return old & b; });
  if (op.has("or")) return use([](T old, T b, T) -> T { return old | b; });
  if (op.has("xor")) return use([](T old, T b, T) -> T { return old ^ b; });
  if (op.has("exch")) return use([](T, T b, T) { return b; });
  if (op.has("cas")) return use([](T old, T b, T c) { return old == b ? c : old; });
  if (op.has("inc")) return use([](T old, T b, T) -> T { return old >= b ? 0 : old + 1; });
  if (op.has("dec"))
    return use([](T old, T b, T) -> T { return old == 0 || old > b ? b : old - 1; });
  if (!op.has("min") && !op.has("max")) reject(*op.source, "the operation is missing");
  if (!op.type.is_signed())
    return op.has("min") ? use([](T old, T b, T) { return std::min(old, b); })
                         : use([](T old, T b, T) { return std::max(old, b); });
  return op.has("min") ? use([](T old, T b, T) -> T { return std::min<Signed>(old, b); })
                       : use([](T old, T b, T) -> T { return std::max<Signed>(old, b); });
}

Service floating_service(const Op& op) {
  using std::bit_cast;
  if (!op.has("add")) unsupported(*op.source, "this operation on floating types");
  if (op.type == f64)
    return service_for<uint64_t>(op, [](uint64_t a, uint64_t b, uint64_t) {
      return bit_cast<uint64_t>(bit_cast<double>(a) + bit_cast<double>(b));
    });
  // By the ISA, subnormal floats are kept in shared memory and flushed in global memory.
  if (op.type == f32 && op.space == Space::shared) {
    return service_for<uint32_t>(op, [](uint32_t a, uint32_t b, uint32_t) {
      return bit_cast<uint32_t>(bit_cast<float>(a) + bit_cast<float>(b));
    });
  }
  if (op.type == f32) {
    return service_for<uint32_t>(op, [](uint32_t a, uint32_t b, uint32_t) {
      return bit_cast<uint32_t>(flushed(flushed(bit_cast<float>(a)) + flushed(bit_cast<float>(b))));
    });
  }
  const bool is_half = op.type.kind == Type::Kind::floating;
  if (op.type.lanes == 2)
    return is_half ? service_for<uint32_t>(op, add_pairs<add_halves>)
                   : service_for<uint32_t>(op, add_pairs<add_bfloats>);
  return is_half ? service_for<uint16_t>(
                       op, [](uint16_t a, uint16_t b, uint16_t) { return add_halves(a, b); })
                 : service_for<uint16_t>(
                       op, [](uint16_t a, uint16_t b, uint16_t) { return add_bfloats(a, b); });
}

}  // namespace

Service atomic_service(const Op& op) {
  if (op.space == Space::local) reject(*op.source, "local memory has no atomic operations");
  if (op.type.is_float()) return floating_service(op);
  return op.type.bits == 16   ? integer_service<uint16_t>(op)
         : op.type.bits == 32 ? integer_service<uint32_t>(op)
                              : integer_service<uint64_t>(op);
}

}  // namespace gpulib::cpu::simt
