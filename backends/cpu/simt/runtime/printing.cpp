// printf and assert. The format comes from the kernel, so each conversion is rebuilt from checked
// parts.
#include <array>
#include <cstdio>

#include "backends/cpu/simt/runtime/worker.hpp"
#include "core/base/numbers.hpp"

namespace gpulib::cpu::simt {
namespace {

constexpr size_t max_text_bytes = 65536;

std::string read_string(const Request& request, int lane, Address address) {
  if (address == 0) return "(null)";
  std::string result;
  for (char next = 0; result.size() < max_text_bytes; result += next) {
    read_memory(request, lane, address + result.size(), &next, 1);
    if (next == '\0') break;
  }
  return result;
}

class Formatter {
 public:
  Formatter(const Request& request, int lane, Address arguments)
      : request_(request), lane_(lane), next_argument_(arguments) {}

  std::string format(std::string_view pattern) {
    std::string output;
    for (rest_ = pattern; !rest_.empty();) {
      output += take(rest_.find('%'));
      if (!rest_.empty()) output += conversion();
    }
    return output;
  }

  int arguments_used() const { return used_; }

 private:
  std::string_view take(size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  std::string_view take_any_of(std::string_view characters) {
    return take(rest_.find_first_not_of(characters));
  }

  template <typename T>
  T argument() {
    T value{};
    next_argument_ = (next_argument_ + sizeof value - 1) & -sizeof value;
    read_memory(request_, lane_, std::exchange(next_argument_, next_argument_ + sizeof value),
                &value, sizeof value);
    ++used_;
    return value;
  }

  /// A width or a precision, of at most four digits.
  std::string amount() {
    if (!rest_.starts_with('*')) return std::string(take_any_of("0123456789").substr(0, 4));
    take(1);
    return std::to_string(argument<int32_t>() % 10000);
  }

  template <typename T>
  static std::string print(const std::string& specification, T value) {
    std::string printed(std::max(std::snprintf(nullptr, 0, specification.c_str(), value), 0), '\0');
    std::snprintf(printed.data(), printed.size() + 1, specification.c_str(), value);
    return printed;
  }

  std::string conversion() {
    std::string specification(take(1));
    specification += take_any_of("-+ #0");
    specification += amount();
    if (rest_.starts_with('.')) {
      take(1);
      if (const std::string precision = amount(); !precision.starts_with('-'))
        specification += "." + precision;
    }
    const std::string_view size = take_any_of("hlzjt"), kind = take(1);
    const auto is_one_of = [&](std::string_view kinds) {
      return !kind.empty() && kinds.contains(kind);
    };
    if (is_one_of("diouxX") && !size.empty() && size[0] != 'h')
      return print(text("{}ll{}", specification, kind), argument<long long>());
    if (is_one_of("diouxX"))
      return print(text("{}{}{}", specification, size == "hh" ? size : size.substr(0, 1), kind),
                   argument<int32_t>());
    if (is_one_of("eEfFgGaA")) return print(specification += kind, argument<double>());
    if (kind == "c") return print(specification += kind, argument<int32_t>());
    if (kind == "p") return print(specification += kind, argument<void*>());
    if (kind == "s")
      return print(specification += kind,
                   read_string(request_, lane_, argument<Address>()).c_str());
    return kind == "%" ? "%" : text("{}{}{}", specification, size, kind);
  }

  const Request& request_;
  int lane_;
  Address next_argument_;
  std::string_view rest_;
  int used_ = 0;
};

}  // namespace

void serve_printf(const Request& request) {
  Worker& worker = request.worker;
  each_lane(request.mask, [&](int lane) {
    const Address pattern = worker.input<uint64_t>(0)[lane];
    Formatter formatter(request, lane, worker.input<uint64_t>(1)[lane]);
    const std::string output =
        pattern == 0 ? "" : formatter.format(read_string(request, lane, pattern));
    std::fwrite(output.data(), 1, output.size(), stdout);
    worker.result<int64_t>(0)[lane] = pattern == 0 ? -1 : formatter.arguments_used();
  });
}

void serve_assert(const Request& request) {
  const int lane = std::countr_zero(request.mask);
  const auto argument = [&](size_t slot) { return request.worker.input<uint64_t>(slot)[lane]; };
  throw Fault{lane,
              text("the assertion '{}' failed at {}:{}", read_string(request, lane, argument(0)),
                   read_string(request, lane, argument(1)), argument(2))};
}

}  // namespace gpulib::cpu::simt
