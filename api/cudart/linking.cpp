// Works on the text, as nvcc lays it out in a fat binary: one statement to a line, not indented.
#include "api/cudart/linking.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <sstream>

namespace gpulib::cudart {
namespace {

constexpr std::string_view name_characters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$";

/// The name that a line at module scope declares; empty if it declares none.
std::string declared_name(std::string_view line) {
  if (!line.starts_with('.') || line.starts_with(".file") || line.starts_with(".section") ||
      !line.contains(' '))
    return {};
  if (!line.contains(".func")) line = line.substr(0, line.find_first_of("[=;"));
  line = line.substr(0, line.find_last_of(name_characters) + 1);
  const std::string_view name = line.substr(line.find_last_not_of(name_characters) + 1);
  return name.empty() || (name[0] >= '0' && name[0] <= '9') ? "" : std::string(name);
}

class Linker {
 public:
  void note_exports(const std::string& part) {
    std::istringstream stream(part);
    for (std::string line; std::getline(stream, line);) {
      if (line.starts_with(".visible")) exports_.emplace(declared_name(line), line);
    }
  }

  void add(const std::string& part) {
    std::vector<std::string> lines;
    std::set<std::string> own;
    std::istringstream stream(part);
    ptrdiff_t depth = 0;
    for (std::string line; std::getline(stream, line);) {
      const bool is_header = line.starts_with(".version") || line.starts_with(".target") ||
                             line.starts_with(".address_size");
      const std::string name = depth == 0 && !is_header ? declared_name(line) : "";
      depth += std::ranges::count(line, '{') - std::ranges::count(line, '}');
      const bool is_variable = !name.empty() && line.ends_with(';') && !line.contains(".func");
      if (line.starts_with(".extern") && !name.empty() && exports_.contains(name)) {
        // The driver takes a prototype only before the definition.
        if (!is_variable && defined_.contains(name)) {
          while (!line.ends_with(';') && std::getline(stream, line)) continue;
          continue;
        }
        line = is_variable ? exports_[name] : line.replace(0, std::strlen(".extern"), ".visible");
      }
      // All files must see one copy of a variable. Copies of a weak function do no harm.
      const bool is_for_all =
          line.starts_with(".visible") || (is_variable && line.starts_with(".weak"));
      if ((is_header && part_number_ > 0) ||
          (is_for_all && is_variable && !defined_.insert(name).second))
        continue;
      if (!name.empty() && !is_for_all && !line.starts_with(".extern")) own.insert(name);
      if (is_for_all) defined_.insert(name);
      lines.push_back(line);
    }
    std::set<std::string> clashing;
    for (const std::string& name : own) {
      if (!defined_.insert(name).second) clashing.insert(name);
    }
    for (const std::string& line : lines) append(line, clashing);
    ++part_number_;
  }

  std::string text;

 private:
  void append(std::string_view line, const std::set<std::string>& clashing) {
    const std::string suffix = std::to_string(1000 + part_number_);
    for (std::string_view previous; !line.empty();) {
      const size_t length =
          std::max<size_t>(std::min(line.find_first_not_of(name_characters), line.size()), 1);
      const std::string_view word = line.substr(0, length);
      text += word;
      const bool is_number = word[0] >= '0' && word[0] <= '9';
      if (is_number && (previous == "file" || previous == "loc" || previous == "inlined_at"))
        text += suffix;
      if (clashing.contains(std::string(word))) text += "$" + suffix;
      if (word != " " && word != "\t") previous = word;
      line.remove_prefix(length);
    }
    text += '\n';
  }

  std::map<std::string, std::string> exports_;  ///< the lines that define them
  std::set<std::string> defined_;
  int part_number_ = 0;
};

}  // namespace

std::optional<Ptx> link(std::vector<Ptx> parts) {
  // nvcc may add its own runtime for device-side launches.
  std::erase_if(parts,
                [](const Ptx& part) { return part.text.contains("_cuda_device_runtime_cu_"); });
  if (parts.empty()) return std::nullopt;
  Linker linker;
  for (const Ptx& part : parts) linker.note_exports(part.text);
  for (const Ptx& part : parts) linker.add(part.text);
  return Ptx{std::move(linker.text), parts[0].architecture};
}

}  // namespace gpulib::cudart
