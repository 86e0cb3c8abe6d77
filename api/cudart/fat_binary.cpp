#include "api/cudart/fat_binary.hpp"

#include <lz4.h>
#include <zstd.h>

#include <cstdint>
#include <cstring>
#include <stdexcept>

namespace gpulib::cudart {
namespace {

constexpr uint32_t container_magic = 0xBA55ED50;
constexpr uint16_t ptx_kind = 1;
constexpr uint64_t lz4_flag = 0x2000, zstd_flag = 0x8000;
constexpr uint64_t max_ptx_bytes = uint64_t{256} << 20;

struct ContainerHeader {
  uint32_t magic;
  uint16_t version, header_bytes;
  uint64_t entry_bytes;
};

struct EntryHeader {
  uint16_t kind, unknown_2;
  uint32_t header_bytes;
  uint64_t padded_bytes;
  uint32_t compressed_bytes, unknown_20;
  uint16_t minor, major;
  uint32_t architecture;
  uint64_t unknown_32, flags, unknown_48, plain_bytes;
};
static_assert(sizeof(ContainerHeader) == 16 && sizeof(EntryHeader) == 64);

void require(bool condition, const char* otherwise) {
  if (!condition) throw std::runtime_error(std::string("the fat binary is damaged: ") + otherwise);
}

std::string_view take(std::string_view& rest, uint64_t bytes) {
  require(bytes <= rest.size(), "it is cut short");
  const std::string_view taken = rest.substr(0, bytes);
  rest.remove_prefix(bytes);
  return taken;
}

template <typename Header>
Header take_header(std::string_view& rest) {
  Header header{};
  std::memcpy(&header, take(rest, sizeof header).data(), sizeof header);
  require(header.header_bytes >= sizeof header, "a header is too small");
  take(rest, header.header_bytes - sizeof header);
  return header;
}

std::string unpack(const EntryHeader& entry, std::string_view payload) {
  if (!(entry.flags & (lz4_flag | zstd_flag))) return std::string(payload);
  require(entry.plain_bytes <= max_ptx_bytes && entry.compressed_bytes <= max_ptx_bytes,
          "its PTX is larger than the limit of 256 MiB");
  const std::string_view packed = take(payload, entry.compressed_bytes);
  std::string text(entry.plain_bytes, '\0');
  const size_t made =
      entry.flags & zstd_flag
          ? ZSTD_decompress(text.data(), text.size(), packed.data(), packed.size())
          : LZ4_decompress_safe(packed.data(), text.data(), static_cast<int>(packed.size()),
                                static_cast<int>(text.size()));
  require(made == text.size(), "its PTX does not decompress");
  return text;
}

}  // namespace

std::string_view container_at(const void* start) {
  ContainerHeader header{};
  std::memcpy(&header, start, sizeof header);
  require(header.magic == container_magic && header.entry_bytes <= UINT32_MAX,
          "it does not start like one");
  return {static_cast<const char*>(start), header.header_bytes + header.entry_bytes};
}

std::optional<Ptx> find_ptx(std::string_view container, int compute_capability) {
  const auto header = take_header<ContainerHeader>(container);
  require(header.magic == container_magic && header.version == 1, "it does not start like one");
  const auto merit = [&](const EntryHeader& entry) {
    const int64_t architecture = entry.architecture;
    return architecture <= compute_capability ? architecture : -architecture;
  };
  std::optional<EntryHeader> best;
  std::string_view best_payload;
  for (std::string_view rest = take(container, header.entry_bytes); !rest.empty();) {
    const auto entry = take_header<EntryHeader>(rest);
    const std::string_view payload = take(rest, entry.padded_bytes);
    if (entry.kind != ptx_kind || (best && merit(*best) >= merit(entry))) continue;
    best = entry;
    best_payload = payload;
  }
  if (!best) return std::nullopt;
  std::string text = unpack(*best, best_payload);
  text.resize(std::strlen(text.c_str()));
  return Ptx{std::move(text), static_cast<int>(best->architecture)};
}

}  // namespace gpulib::cudart
