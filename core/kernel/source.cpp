#include "core/kernel/source.hpp"

#include <algorithm>
#include <ranges>
#include <set>
#include <sstream>

#include "core/base/diagnostics.hpp"
#include "core/base/files.hpp"
#include "core/kernel/signature.hpp"
#include "core/kernel/standard_headers.hpp"

namespace gpulib {
namespace {

namespace fs = std::filesystem;

/// The values of an option that NVRTC takes as "-Xvalue", "-X value", "-X=value" or "--long=value".
std::vector<std::string> option_values(const std::vector<std::string>& options,
                                       std::string_view brief, std::string_view full) {
  std::vector<std::string> values;
  for (size_t i = 0; i < options.size(); ++i) {
    const std::string& option = options[i];
    if (!option.starts_with(brief) && !option.starts_with(full)) continue;
    const size_t start =
        option.find_first_not_of("= ", option.starts_with(full) ? full.size() : brief.size());
    if (start != std::string::npos) {
      values.push_back(option.substr(start));
    } else if (i + 1 < options.size()) {
      values.push_back(options[++i]);
    }
  }
  return values;
}

/// Finds every file that a source might include, whatever its conditionals say. NVRTC does not
/// report what it reads, and the cache must notice when a header changes.
class IncludeScanner {
 public:
  IncludeScanner(std::vector<fs::path> folders, nvrtc::Request& request)
      : folders_(std::move(folders)), request_(request) {}

  void scan(std::string_view code, const fs::path& own_folder) {
    if (code.contains("__has_include")) request_.files.reset();
    for (const auto range : std::views::split(code, '\n')) {
      std::string_view line(range.begin(), range.end());
      if (!skip_word(line, "#") || !skip_word(line, "include")) continue;
      if (skip_word(line, "\"") || skip_word(line, "<")) {
        follow(std::string(line.substr(0, line.find_first_of("\">"))), own_folder);
      } else {
        request_.files.reset();  // a macro names the file
      }
    }
  }

  void follow(const std::string& name, const fs::path& own_folder) {
    std::vector<fs::path> folders = {own_folder};
    folders.insert(folders.end(), folders_.begin(), folders_.end());
    for (const fs::path& folder : folders) {
      std::error_code missing;
      const fs::path path = fs::canonical(folder / name, missing);
      if (missing || !fs::is_regular_file(path) || !seen_.insert(path).second) continue;
      const std::string bytes = read_file(path);
      const std::string_view code = plain_text(bytes, path.string());
      if (request_.files) request_.files->add(path.string()).add(code);
      // The user's header outranks a stand-in of the same name.
      request_.headers.erase(name);
      if (code.size() < bytes.size()) {
        // NVRTC refuses a byte-order mark, so it gets this header from memory instead.
        request_.headers[name] = (std::ostringstream() << "#line 1 " << path << '\n' << code).str();
        request_.options.push_back("-I" + path.parent_path().string());
      }
      scan(code, path.parent_path());
    }
  }

 private:
  static bool skip_word(std::string_view& line, std::string_view word) {
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    if (!line.starts_with(word)) return false;
    line.remove_prefix(word.size());
    return true;
  }

  std::vector<fs::path> folders_;
  nvrtc::Request& request_;
  std::set<fs::path> seen_;
};

}  // namespace

Source::Source(std::string_view code, const fs::path& path, const std::vector<std::string>& options,
               int compute_capability) {
  // A missing final newline, or a comment that ends in a backslash, must not swallow the probe.
  request_.source = text("{}\n\ntemplate <class> __global__ void gpulib_probe() {{}}\n", code);
  request_.file_name = path.empty() ? "source.cu" : fs::absolute(path).string();
  request_.compute_capability = compute_capability;
  request_.headers = standard_headers();
  request_.options = {text("--pre-include={}", prelude_name)};
  if (checking()) request_.options.emplace_back("--generate-line-info");
  request_.options.insert(request_.options.end(), options.begin(), options.end());
  for (const fs::path& folder : nvrtc::include_folders())
    request_.options.push_back("-I" + folder.string());

  const auto folders = option_values(options, "-I", "--include-path");
  IncludeScanner scanner({folders.begin(), folders.end()}, request_);
  const fs::path own_folder = fs::absolute(request_.file_name).parent_path();
  for (const std::string& name : option_values(options, "-include", "--pre-include"))
    scanner.follow(name, own_folder);
  scanner.scan(code, own_folder);
}

nvrtc::Result Source::compile(const std::vector<std::string>& instances, bool machine_code) const {
  nvrtc::Request request = request_;
  request.expressions = instances;
  request.machine_code = machine_code;
  // As for PTX, the assembler may not fuse what the compiler left apart.
  if (machine_code) request.options.emplace_back("--ptxas-options=--fmad=false");
  try {
    return nvrtc::compile(request);
  } catch (const Error& error) {
    const std::string_view log = error.what();
    if (!log.contains("host function") && !log.contains("host variable")) throw;
    fail(GPULIB_ERROR_COMPILE,
         "{} has host code, which cannot be compiled at run time: put it inside #ifndef "
         "__CUDACC_RTC__, or "
         "load the output of nvcc --ptx\n{}",
         request_.file_name, log);
  }
}

std::optional<std::vector<std::string>> Source::parameter_lists(
    const std::vector<std::string>& types) const {
  std::vector<std::string> lists;
  lists.reserve(types.size());
  for (const std::string& type : types) lists.push_back(text("gpulib_probe<{}>", type));
  try {
    lists = compile(lists, false).mangled_names;
  } catch (const Error& error) {
    if (error.status() != GPULIB_ERROR_COMPILE) throw;
    return std::nullopt;
  }
  for (std::string& list : lists) {
    const std::string name = demangle(list).name;  // gpulib_probe<void (*)(LIST)>
    const size_t start = name.find("(*)(");
    if (start == std::string::npos) return std::nullopt;
    list = name.substr(start + 4, name.rfind(')') - start - 4);
  }
  return lists;
}

}  // namespace gpulib
