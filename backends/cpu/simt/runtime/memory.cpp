// Loads and stores, lane by lane and checked exactly.
#include <emmintrin.h>

#include <cstring>

#include "backends/cpu/simt/runtime/worker.hpp"

namespace gpulib::cpu::simt {
namespace {

constexpr size_t word_bytes = 4;

bool is_local(Address generic) { return generic - local_window <= UINT32_MAX; }

[[noreturn, gnu::noinline]] void refuse(int lane, const char* action, size_t bytes,
                                        std::string_view space, Address address,
                                        std::string_view reason,
                                        std::string_view kind = "out of bounds") {
  throw Fault{lane, text("{}: {} {} bytes at {}address {:#x}, which is {}", kind, action, bytes,
                         space, address, reason)};
}

/// Says where an address is from the nearest argument's allocation, if one is near.
std::string near_argument(const Worker& worker, Address address) {
  const Graph& graph = worker.plan().graph;
  uint64_t nearest = uint64_t{1} << 20;
  std::string description;
  for (size_t i = 0; i < graph.parameter_offsets.size(); ++i) {
    Address pointer = 0;
    std::memcpy(&pointer, worker.parameters + graph.parameter_offsets[i], sizeof pointer);
    const Range range = worker.launch().heap.find(pointer, 1);
    const uint64_t distance =
        address < range.begin ? range.begin - address : address - std::min(address, range.end);
    if (range.end == 0 || distance >= nearest) continue;
    nearest = distance;
    description =
        text(", at offset {} of argument {}", static_cast<int64_t>(address - pointer), i + 1);
    if (graph.is_checked) description += text(", which has {} bytes", range.end - pointer);
  }
  return description;
}

/// Copies between a lane's local memory and `data`.
void access_local(const Request& request, int lane, uint32_t address, std::byte* data, size_t bytes,
                  bool write) {
  const Plan& plan = request.worker.plan();
  if (std::cmp_greater(uint64_t{address} + bytes, plan.graph.local_bytes)) {
    refuse(lane, write ? "it writes" : "it reads", bytes, "local ", address,
           text("outside the thread's {} bytes", plan.graph.local_bytes));
  }
  for (const auto& [begin, end] : plan.graph.local_gaps) {
    if (address < end && std::cmp_greater(address + bytes, begin))
      refuse(lane, write ? "it writes" : "it reads", bytes, "local ", address,
             "outside the thread's arrays");
  }
  const size_t step = (address | bytes) % word_bytes == 0 ? word_bytes : 1;
  for (size_t done = 0; done < bytes; done += step) {
    const size_t at = address + done;
    std::byte* place = request.gang.local +
                       (at / word_bytes * plan.geometry.lanes + lane) * word_bytes +
                       at % word_bytes;
    std::byte *to = write ? place : data + done, *from = write ? data + done : place;
    step == word_bytes ? std::memcpy(to, from, word_bytes) : std::memcpy(to, from, 1);
  }
}

/// Copies 8 or 16 bytes with one load and one store.
void copy_at_once(std::byte* to, const std::byte* from, size_t bytes) {
  auto* target = reinterpret_cast<__m128i*>(to);
  const auto* source = reinterpret_cast<const __m128i*>(from);
  __m128i value = bytes == 8 ? _mm_loadl_epi64(source) : _mm_loadu_si128(source);
  asm volatile("" : "+x"(value));  // or the compiler could split it again
  bytes == 8 ? _mm_storel_epi64(target, value) : _mm_storeu_si128(target, value);
}

template <size_t size, bool write, Space space>
void serve_access(const Request& request) {
  Worker& worker = request.worker;
  const Op& op = request.op;
  const size_t count = write ? op.inputs.size() - 1 : op.results.size(), bytes = size * count;
  const char* action = write ? "it writes" : "it reads";
  // A load that all of a row shares gives its value in the row's first lane.
  int lane_bits = ~0;
  if (!write && worker.plan().loads_by_row(op)) {
    lane_bits = worker.plan().shape(op.inputs[0].reg).form == Shape::Form::uniform
                    ? 0
                    : -worker.plan().geometry.row_lanes;
  }
  const int64_t offset = op.offset;
  const bool is_indivisible = op.is_indivisible();
  const uint64_t shared_bytes = worker.shared_bytes;
  std::byte* const shared = worker.shared;
  Range window = worker.windows[op.window].range;
  each_lane(request.mask, [&](int lane) {
    const auto slot = [&](size_t i) {
      return (write ? worker.inputs[1 + i] : worker.results[i]) + (lane & lane_bits) * size;
    };
    const Address address = space == Space::generic
                                ? worker.input<uint64_t>(0)[lane] + offset
                                : static_cast<uint32_t>(worker.input<uint32_t>(0)[lane] + offset);
    std::byte* place = pointer_to(address);
    if (space == Space::shared) {
      place = address + bytes <= shared_bytes
                  ? shared + address
                  : locate_shared(request, lane, address, bytes, action);
    } else if (space == Space::local || !window.holds(address, bytes)) {
      if (space == Space::local || (op.space == Space::generic && is_local(address))) {
        for (size_t i = 0; i < count; ++i)
          access_local(request, lane, static_cast<uint32_t>(address + i * size), slot(i), size,
                       write);
        return;
      }
      locate(request, lane, address, bytes, action);
      window = worker.windows[op.window].range;
    }
    std::array<std::byte, 16> whole;
    std::byte* const data = is_indivisible ? whole.data() : place;
    if (is_indivisible && !write) copy_at_once(data, place, bytes);
    size_t i = 0;
    do std::memcpy(write ? data + i * size : slot(i), write ? slot(i) : data + i * size, size);
    while (++i < count);
    if (is_indivisible && write) copy_at_once(place, data, bytes);
  });
}

template <size_t size, bool write>
Service for_space(Space space) {
  return space == Space::shared  ? serve_access<size, write, Space::shared>
         : space == Space::local ? serve_access<size, write, Space::local>
                                 : serve_access<size, write, Space::generic>;
}

template <bool write>
Service for_size(const Op& op) {
  constexpr std::array by_size = {for_space<1, write>, for_space<2, write>, for_space<4, write>,
                                  for_space<8, write>, for_space<16, write>};
  return by_size[std::countr_zero<unsigned>(op.type.bytes())](op.space);
}

/// The copy happens at once, so there is never anything to wait for.
void serve_async_copy(const Request& request) {
  Worker& worker = request.worker;
  each_lane(request.mask, [&](int lane) {
    const uint64_t bytes = std::min<uint64_t>(worker.input<uint64_t>(2)[lane], 16),
                   read = std::min(worker.input<uint64_t>(3)[lane], bytes);
    std::byte* target = locate_shared(
        request, lane, worker.input<uint32_t>(0)[lane] + request.op.offset, bytes, "it writes");
    if (read > 0) read_memory(request, lane, worker.input<uint64_t>(1)[lane], target, read);
    std::memset(target + read, 0, bytes - read);
  });
}

}  // namespace

std::byte* locate(const Request& request, int lane, Address address, size_t bytes,
                  const char* action) {
  const Worker& worker = request.worker;
  const Op& op = request.op;
  Window& window = worker.windows[op.window];
  if (window.range.holds(address, bytes)) return pointer_to(address);
  const Range shared{address_of(worker.shared),
                     address_of(worker.shared) + worker.shared_bytes + shared_slack / 4};
  const Range& parameters = worker.launch().parameters;
  const Range found = shared.holds(address, bytes) ? shared
                      : parameters.holds(address, bytes)
                          ? parameters
                          : worker.launch().heap.find(address, bytes);
  if (!found.holds(address, bytes)) {
    if (worker.launch().heap.was_freed(address))
      refuse(lane, action, bytes, "", address, "in an allocation that was freed", "use after free");
    refuse(lane, action, bytes, "", address,
           "outside the device's allocations" + near_argument(worker, address));
  }
  if (KernelHeap& kernel_heap = worker.launch().kernel_heap;
      worker.plan().graph.is_checked && kernel_heap.owns(found)) {
    if (kernel_heap.holds(address, bytes)) return pointer_to(address);
    refuse(lane, action, bytes, "", address, "not in a live block from malloc",
           "out of bounds or use after free");
  }
  window = {found};
  if (op.opcode == Opcode::ld || op.opcode == Opcode::st) {
    window.first = found.begin - op.offset;
    window.places = std::max<int64_t>(
        static_cast<int64_t>(found.end - found.begin) - window_span(worker.plan(), op) + 1, 0);
  }
  return pointer_to(address);
}

std::byte* locate_shared(const Request& request, int lane, uint32_t address, size_t bytes,
                         const char* action) {
  const Worker& worker = request.worker;
  if (uint64_t{address} + bytes > worker.shared_bytes)
    refuse(lane, action, bytes, "shared ", address,
           text("outside the block's {} bytes", worker.shared_bytes));
  return worker.shared + address;
}

void read_memory(const Request& request, int lane, Address address, void* to, size_t bytes) {
  if (is_local(address))
    return access_local(request, lane, static_cast<uint32_t>(address), static_cast<std::byte*>(to),
                        bytes, false);
  std::memmove(to, locate(request, lane, address, bytes, "it reads"), bytes);
}

void check_alignment(const Request& request) {
  const Op& op = request.op;
  // The copies that pass a call's arguments have no alignment of their own.
  if ((op.opcode != Opcode::ld && op.opcode != Opcode::st) || op.source->opcode == "call") return;
  each_lane(request.mask, [&](int lane) {
    const Address address =
        op.offset + (address_bits(op) == 32 ? request.worker.input<uint32_t>(0)[lane]
                                            : request.worker.input<uint64_t>(0)[lane]);
    if (address % op.access_bytes() != 0) {
      refuse(lane, op.opcode == Opcode::st ? "it writes" : "it reads", op.access_bytes(), "",
             address, "not a multiple of that", "misaligned");
    }
  });
}

Service memory_service(const Op& op) {
  return op.opcode == Opcode::cp_async ? serve_async_copy
         : op.opcode == Opcode::st     ? for_size<true>(op)
                                       : for_size<false>(op);
}

}  // namespace gpulib::cpu::simt
