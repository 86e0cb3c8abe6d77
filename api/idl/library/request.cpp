#include "api/idl/library/request.hpp"

namespace gpulib::idl {
namespace {

constexpr int64_t held_code = 16;
constexpr size_t max_rank = 8;
/// By gpulib_dtype. IDL has no signed bytes.
constexpr std::array<int64_t, 13> codes = {1, 2, 2, 3, 14, 1, 12, 13, 15, 4, 5, 6, 9};

}  // namespace

Result host_integers(const Shape& values) { return on_host(put(values, {}, host_device())); }

gpulib_dtype dtype_of_code(int64_t code) {
  const auto found = std::ranges::find(codes.rbegin(), codes.rend(), code);
  if (found == codes.rend()) refuse("type {} is not numeric", code);
  return static_cast<gpulib_dtype>(codes.rend() - found - 1);
}

int64_t code_of(gpulib_dtype type) { return codes[type]; }

gpulib_dtype promote(gpulib_dtype left, gpulib_dtype right) {
  if (!is_inexact(left) && !is_inexact(right)) return size_of(right) > size_of(left) ? right : left;
  const gpulib_dtype real =
      std::max({real_type(left), real_type(right), gpulib_dtype{GPULIB_FLOAT32}});
  return is_complex(left) || is_complex(right) ? complex_type(real) : real;
}

Handle convert(gpulib_array x, gpulib_dtype type) {
  const bool wraps = is_inexact(type_of(x)) && is_integer(type) && size_of(type) < 8;
  return wraps ? cast(cast(x, GPULIB_INT64), type) : cast(x, type);
}

Operand::Operand(const int64_t* words, std::vector<HostArray>& held) : code_(words[0]) {
  if (code_ < 0) refuse("an argument is neither numeric nor a GPU variable");
  if (code_ == held_code) {
    host_ = &held.at(words[1]);
  } else if (code_ == object_code) {
    value_ = {.kind = GPULIB_VALUE_ARRAY, .integer = words[1]};
    is_view_ = words[2] != 0;
  } else if (is_given()) {
    const gpulib_dtype own = type();
    value_ = {.kind = is_complex(own)        ? GPULIB_VALUE_COMPLEX
                      : is_inexact(own)      ? GPULIB_VALUE_REAL
                      : own == GPULIB_UINT64 ? GPULIB_VALUE_UNSIGNED
                                             : GPULIB_VALUE_INTEGER,
              .integer = words[1],
              .size = words[2]};
  }
}

gpulib_handle Operand::handle() const { return code_ == object_code ? value_.array : 0; }

gpulib_dtype Operand::type() const {
  return host_ ? host_->type : is_number() ? dtype_of_code(code_) : type_of(array());
}

gpulib_array Operand::array() const {
  if (!is_given()) refuse("an argument is undefined");
  if (host_) {
    if (host_->uploaded == 0)
      host_->uploaded = upload(host_->bytes.data(), host_->type, host_->dims);
    return host_->uploaded;
  }
  if (is_number()) return made_ != 0 ? made_ : made_ = full(type(), {}, value_);
  if (handle() == 0) refuse("a variable has been freed");
  return handle();
}

gpulib_value Operand::number() const { return is_number() ? value_ : only_element(array()); }

int64_t Operand::integer() const {
  const Shape values = integers();
  if (values.size() != 1) refuse("one number is needed, not {}", values.size());
  return values[0];
}

Shape Operand::integers() const {
  if (is_number() && !is_inexact(type())) return {value_.integer};
  if (is_number())
    return get<int64_t>(make(gpulib_full, host_device(), GPULIB_INT64, 0, nullptr, &value_));
  if (!host_ || host_->uploaded != 0) return get<int64_t>(cast(array(), GPULIB_INT64));
  const int64_t count = count_of(host_->dims);
  return get<int64_t>(cast(make(gpulib_put, host_device(), host_->bytes.data(), host_->type, 1,
                                &count, GPULIB_ROW_MAJOR),
                           GPULIB_INT64));
}

std::string Operand::text() const {
  if (!is_given()) return {};
  if (!host_ || host_->type != GPULIB_UINT8) refuse("a string is needed");
  return host_->bytes.substr(0, host_->bytes.find('\0'));
}

const Operand& Request::operator[](size_t index) const {
  static constexpr int64_t nothing[3] = {};
  static std::vector<HostArray> none;
  static const Operand undefined(nothing, none);
  return index < size() ? arguments[index] : undefined;
}

const Operand& Request::keyword(size_t index) const {
  return index < keywords.size() ? keywords[index] : (*this)[size()];
}

void Request::require_count(size_t least, size_t most) const {
  if (size() >= least && size() <= most) return;
  if (least == most) refuse("it takes {} inputs, not {}", least, size());
  refuse("it takes {} to {} inputs, not {}", least, most, size());
}

Shape Request::dims_from(size_t first) const {
  Shape dims;
  for (size_t i = first; i < std::max(size(), first + 1); ++i)
    std::ranges::copy((*this)[i].integers(), std::back_inserter(dims));
  if (dims.size() > max_rank || std::ranges::min(dims) < 1)
    refuse("an array has up to {} dimensions, each greater than 0, not [{}]", max_rank,
           joined(dims, ", "));
  return dims;
}

}  // namespace gpulib::idl
