#include "core/kernel/kernel_module.hpp"

#include <algorithm>

#include "core/base/files.hpp"
#include "core/kernel/c_tokens.hpp"

namespace gpulib {
namespace {

namespace fs = std::filesystem;
using Kind = Parameter::Kind;

constexpr int source_format = 0;
constexpr int64_t max_parameter_bytes = 32764;

int format_of(std::string_view bytes, const fs::path& path) {
  if (bytes.starts_with("\177ELF")) return GPULIB_FORMAT_CUBIN;
  if (bytes.starts_with("\x50\xED\x55\xBA")) return GPULIB_FORMAT_FATBIN;
  const auto tokens = c_tokens(plain_text(bytes, path.string()), 1);
  return path.extension() == ".ptx" || (!tokens.empty() && tokens[0] == ".") ? GPULIB_FORMAT_PTX
                                                                             : source_format;
}

/// The driver refuses other bytes even in a comment, which is the only place where they are valid.
std::string ascii(std::string_view ptx) {
  std::string result(ptx.substr(0, ptx.find_last_not_of('\0') + 1));
  std::ranges::replace_if(result, [](char c) { return static_cast<signed char>(c) <= 0; }, '?');
  return result;
}

bool is_source_path(const std::string& prototype) {
  const fs::path extension = fs::path(prototype).extension();
  return !prototype.contains('\n') &&
         (extension == ".cu" || extension == ".cuh" || extension == ".h");
}

std::string list_entries(const std::vector<const Entry*>& entries) {
  constexpr size_t max_listed = 40;
  std::string list;
  for (size_t i = 0; i < std::min(entries.size(), max_listed); ++i) {
    list += "\n  " + entries[i]->describe();
    if (entries[i]->readable.parameters) list += "  " + entries[i]->symbol;
  }
  return entries.size() > max_listed ? text("{}\n  and {} more", list, entries.size() - max_listed)
                                     : list;
}

/// The declared parameter, completed from the code's own layout; nothing if the two disagree.
std::optional<Parameter> reconcile(Parameter declared, const Parameter& layout) {
  if (declared.bytes != 0 && declared.bytes != layout.bytes) return std::nullopt;
  if (declared.kind == Kind::structure && declared.bytes == 0 && layout.kind == Kind::unknown) {
    declared.kind = Kind::unknown;  // an enum, perhaps
    declared.dtype = layout.dtype;
  }
  const bool is_float = declared.kind == Kind::scalar && is_floating(declared.dtype);
  if (declared.kind != Kind::structure && layout.dtype != GPULIB_NO_DTYPE &&
      is_float != is_floating(layout.dtype) && declared.kind != Kind::unknown) {
    return std::nullopt;
  }
  declared.bytes = layout.bytes;
  return declared;
}

Parameters reconcile(const Parameters& declared, const Entry& entry) {
  if (declared.size() != entry.layout.size()) {
    fail(GPULIB_ERROR_TYPE, "the prototype has {} parameters, but {} has {}", declared.size(),
         entry.describe(), entry.layout.size());
  }
  Parameters parameters;
  for (size_t i = 0; i < declared.size(); ++i) {
    const auto parameter = reconcile(declared[i], entry.layout[i]);
    if (!parameter) {
      fail(GPULIB_ERROR_TYPE,
           "parameter {} of {} is '{}' in the prototype, but the compiled kernel has: {}", i + 1,
           entry.readable.name, declared[i].spelling, entry.layout[i].spelling);
    }
    parameters.push_back(*parameter);
  }
  return parameters;
}

}  // namespace

KernelModule::KernelModule(Context& context, std::string_view bytes, const fs::path& path,
                           const std::vector<std::string>& options)
    : context_(context), origin_(path.empty() ? "the module" : path.string()) {
  const int format = format_of(bytes, path);
  const unsigned formats = context.backend().module_formats();
  if (formats == 0) {
    fail(GPULIB_ERROR_UNSUPPORTED,
         "the {} backend runs no custom kernels; without a GPU, use the cpu backend",
         context.backend_name());
  }
  if (!(formats & (format == source_format ? GPULIB_FORMAT_PTX : format))) {
    fail(GPULIB_ERROR_UNSUPPORTED,
         "the {} backend cannot load the format of {}; for cpu, give PTX or CUDA C++",
         context.backend_name(), origin_);
  }
  if (format == source_format) {
    source_.emplace(plain_text(bytes, origin_), path, options,
                    context.properties().compute_capability);
    compile_image({});
  } else if (format == GPULIB_FORMAT_PTX) {
    images_.push_back(Image::load(context, format, ascii(plain_text(bytes, origin_)), origin_));
  } else {
    images_.push_back(Image::load(context, format, bytes, origin_));
  }
  active_ = &images_.front();
}

std::vector<std::string> KernelModule::compile_image(const std::vector<std::string>& instances) {
  const nvrtc::Result compiled = source_->compile(instances, false);
  const std::string ptx = ascii(compiled.image), origin = "the PTX of " + origin_;
  Image image = Image::describe_ptx(ptx, origin);
  try {
    image.module = context_.device().load_module(GPULIB_FORMAT_PTX, ptx, origin);
  } catch (const Error& error) {
    // A driver older than NVRTC cannot read its PTX, but can run its machine code.
    if (error.status() != GPULIB_ERROR_UNSUPPORTED ||
        !(context_.backend().module_formats() & GPULIB_FORMAT_CUBIN))
      throw;
    image.module = context_.device().load_module(GPULIB_FORMAT_CUBIN,
                                                 source_->compile(instances, true).image, origin_);
  }
  images_.push_back(std::move(image));
  return compiled.mangled_names;
}

const KernelModule::Instance& KernelModule::instantiate(const std::string& name) {
  if (!instances_.contains(name)) {
    // The name goes into generated source, where it must remain one expression.
    if (name.find_first_of(";{}#\"'\\/\r\n") != std::string::npos)
      fail(GPULIB_ERROR_NAME, "'{}' is not a kernel's name", name);
    std::string symbol = compile_image({name})[0];
    instances_[name] = {&images_.back(), std::move(symbol)};
  }
  return instances_[name];
}

std::optional<Parameters> KernelModule::compiled_parameters(const Entry& entry) {
  if (entry.readable.parameters) return parse_canonical(*entry.readable.parameters);
  if (!source_) return std::nullopt;
  const auto probe = [&](const std::vector<std::string>& symbols) {
    std::vector<std::string> types;
    types.reserve(symbols.size());
    for (const std::string& symbol : symbols) types.push_back(text("decltype(&{})", symbol));
    const auto lists = source_->parameter_lists(types);
    for (size_t i = 0; lists && i < symbols.size(); ++i) probed_[symbols[i]] = (*lists)[i];
  };
  // One compilation serves all the kernels, unless one of them cannot be named.
  std::vector<std::string> unmangled;
  for (const Entry& other : entries()) {
    if (!other.readable.parameters) unmangled.push_back(other.symbol);
  }
  if (probed_.empty()) probe(unmangled);
  if (!probed_.contains(entry.symbol) && unmangled.size() > 1) probe({entry.symbol});
  if (!probed_.contains(entry.symbol)) return std::nullopt;
  return parse_canonical(probed_[entry.symbol]);
}

Parameters KernelModule::read_prototype(const std::string& prototype, const Entry& entry) const {
  const bool is_file = is_source_path(prototype);
  const std::string bytes = is_file ? read_file(prototype) : prototype;
  const std::string_view code = plain_text(bytes, prototype);
  if (is_file || code.contains('{')) {
    // The definition: a mangled name or the compiler understands it better than a parser can.
    if (entry.readable.parameters) return parse_canonical(*entry.readable.parameters);
    if (nvrtc::available()) {
      const Source source(code, is_file ? prototype : "", {},
                          context_.properties().compute_capability);
      if (const auto lists = source.parameter_lists({text("decltype(&{})", entry.symbol)}))
        return parse_canonical(lists->front());
    }
  }
  const std::string name = entry.readable.name.substr(0, entry.readable.name.find('<'));
  return parse_prototype(code, name, [&](const std::string& type) -> std::optional<std::string> {
    if (!source_ || c_tokens(type).size() != 1) return std::nullopt;
    const auto lists = source_->parameter_lists({text("void (*)({})", type)});
    return lists ? std::optional(lists->front()) : std::nullopt;
  });
}

Resolved KernelModule::resolve(const std::string& name, const std::string& prototype) {
  Image* image = &images_.front();
  const bool may_instantiate = source_ && name.contains('<');
  auto matches = match_entries(image->entries, name, !may_instantiate);
  if (matches.empty() && may_instantiate) {
    const Instance& instance = instantiate(name);
    image = instance.image;
    matches = match_entries(image->entries, instance.symbol, false);
  }
  if (image->entries.empty()) {
    fail(GPULIB_ERROR_NAME, "{} has no kernels{}", origin_,
         source_ ? "; a template is asked for with its arguments, as in k<float>" : "");
  }
  if (matches.empty()) {
    fail(GPULIB_ERROR_NAME, "{} has no kernel '{}'. It has:{}", origin_, name,
         list_entries(match_entries(image->entries, "", true)));
  }
  if (matches.size() > 1 && !prototype.empty()) {
    auto fitting = matches;
    std::erase_if(fitting, [&](const Entry* entry) {
      const auto compiled = compiled_parameters(*entry);
      return !compiled || !std::ranges::equal(*compiled, read_prototype(prototype, *entry),
                                              &Parameter::same_type);
    });
    if (!fitting.empty()) matches = fitting;
  }
  if (matches.size() > 1) {
    fail(GPULIB_ERROR_NAME, "{} has several kernels{}. Choose one of:{}", origin_,
         name.empty() ? "" : text(" that match '{}'", name), list_entries(matches));
  }

  const Entry& entry = *matches[0];
  int64_t total_bytes = 0;
  for (const Parameter& parameter : entry.layout) total_bytes += parameter.bytes;
  if (total_bytes > max_parameter_bytes) {
    fail(GPULIB_ERROR_COMPILE, "the parameters of {} take {} bytes; the limit is {}",
         entry.readable.name, total_bytes, max_parameter_bytes);
  }
  const auto compiled = compiled_parameters(entry);
  Resolved resolved{image, &entry, compiled ? reconcile(*compiled, entry) : entry.layout, {}};
  const Parameters known = resolved.parameters;
  if (!prototype.empty()) resolved.parameters = reconcile(read_prototype(prototype, entry), entry);
  for (size_t i = 0; i < known.size(); ++i) {
    resolved.writes.push_back(resolved.parameters[i].may_be_written() ||
                              (compiled && known[i].may_be_written()));
  }
  return resolved;
}

void KernelModule::move_variables_to(Image& image) {
  for (const std::string& name : image.variables) {
    if (name.starts_with('$') || !std::ranges::contains(active_->variables, name)) continue;
    const Variable from = active_->module->find_variable(name),
                   to = image.module->find_variable(name);
    context_.wait_for_streams();
    if (from.bytes == to.bytes && to.bytes > 0)
      context_.device().copy(to.address, from.address, to.bytes, nullptr);
    context_.wait_for_streams();
  }
  active_ = &image;
}

Variable KernelModule::find_variable(const std::string& name) {
  std::vector<std::string> known;
  for (const std::string& symbol : active_->variables) {
    const std::string readable = demangle(symbol).name;
    if (symbol == name || readable == name || readable.ends_with("::" + name))
      return active_->module->find_variable(symbol);
    if (!symbol.starts_with('$')) known.push_back(readable);
  }
  try {
    return active_->module->find_variable(name);
  } catch (const Error& error) {
    if (error.status() != GPULIB_ERROR_NAME) throw;
    fail(GPULIB_ERROR_NAME, "{} has no variable '{}'{}{}", origin_, name,
         known.empty() ? "" : "; it has ", join(known));
  }
}

Variable KernelModule::checked_variable(const std::string& name, int64_t bytes) {
  const Variable variable = find_variable(name);
  if (bytes < 0 || bytes > variable.bytes) {
    fail(GPULIB_ERROR_VALUE, "the variable '{}' has {} bytes, and {} were asked for", name,
         variable.bytes, bytes);
  }
  context_.wait_for_streams();
  return variable;
}

void KernelModule::put_variable(const std::string& name, const void* data, int64_t bytes) {
  const Variable variable = checked_variable(name, bytes);
  if (bytes > 0) context_.device().upload(variable.address, data, bytes, nullptr, true);
  context_.wait_for_streams();
}

void KernelModule::get_variable(const std::string& name, void* data, int64_t bytes) {
  const Variable variable = checked_variable(name, bytes);
  if (bytes > 0) context_.device().download(data, variable.address, bytes, nullptr, true);
}

}  // namespace gpulib
