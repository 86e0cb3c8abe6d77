#include "tools/cli/executable.hpp"

#include <elf.h>

#include <cstring>
#include <fstream>

namespace gpulib::cli {

Executable read_executable(const std::filesystem::path& path) try {
  std::ifstream file(path, std::ios::binary);
  file.exceptions(std::ios::failbit | std::ios::eofbit);
  const auto read = [&]<typename T>(T item, uint64_t offset) {
    file.seekg(static_cast<std::streamoff>(offset))
        .read(reinterpret_cast<char*>(&item), sizeof item);
    return item;
  };
  const auto header = read(Elf64_Ehdr{}, 0);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
    return {};
  const auto section = [&](uint64_t index) {
    return read(Elf64_Shdr{}, header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  const auto string = [&](uint64_t table, uint64_t offset) {
    std::string found;
    std::getline(file.seekg(static_cast<std::streamoff>(section(table).sh_offset + offset)), found,
                 '\0');
    return found;
  };

  Executable program;
  for (int index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr each = section(index);
    program.has_device_code |= string(header.e_shstrndx, each.sh_name) == ".nvFatBinSegment";
    for (uint64_t at = 0; each.sh_type == SHT_DYNAMIC && at < each.sh_size;
         at += sizeof(Elf64_Dyn)) {
      const auto item = read(Elf64_Dyn{}, each.sh_offset + at);
      if (item.d_tag == DT_NEEDED)
        program.libraries.push_back(string(each.sh_link, item.d_un.d_val));
      program.has_rpath |= item.d_tag == DT_RPATH;
    }
  }
  return program;
} catch (const std::ios::failure&) {
  return {};
}

}  // namespace gpulib::cli
