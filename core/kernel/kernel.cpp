#include "core/kernel/kernel.hpp"

#include <algorithm>

#include "core/base/diagnostics.hpp"
#include "core/base/numbers.hpp"
#include "core/ops/transfer.hpp"

namespace gpulib {
namespace {

using Kind = Parameter::Kind;
constexpr int slot_alignment = 16;

void check_extents(std::string_view what, const int64_t (&extents)[3], const int64_t (&limits)[3]) {
  for (int d = 0; d < 3; ++d) {
    if (extents[d] < 1 || extents[d] > limits[d]) {
      fail(GPULIB_ERROR_VALUE, "the {} ({}) is not valid: its {} must be from 1 to the limit of {}",
           what, join(extents), "xyz"[d], limits[d]);
    }
  }
}

/// The type in which a number is passed for a parameter that only the PTX describes.
DType guess_type(const Parameter& parameter, const Scalar& scalar) {
  if (is_floating(parameter.dtype)) return parameter.dtype;
  if (parameter.dtype == GPULIB_NO_DTYPE && is_floating(scalar.type()) && parameter.bytes >= 4) {
    return parameter.bytes == 4 ? GPULIB_FLOAT32 : GPULIB_FLOAT64;
  }
  return integer_type(static_cast<int>(parameter.bytes), scalar.real() < 0);
}

}  // namespace

Kernel::Kernel(std::shared_ptr<KernelModule> module, const std::string& name,
               const std::string& prototype)
    : module_(std::move(module)),
      resolved_(module_->resolve(name, prototype)),
      function_(resolved_.image->module->load_function(entry().symbol)),
      properties_(function_->properties()) {
  std::vector<std::string> spellings;
  std::vector<size_t> offsets;
  for (const Parameter& parameter : parameters()) {
    spellings.push_back(parameter.spelling);
    offsets.push_back(packed_.size());
    packed_.resize(round_up(std::ssize(packed_) + parameter.bytes, slot_alignment));
  }
  for (const size_t offset : offsets) slots_.push_back(packed_.data() + offset);
  signature_ = text("{}({})", entry().readable.name, join(spellings));
}

void Kernel::refuse(size_t index, gpulib_status status, std::string_view given) const {
  const Parameter& parameter = parameters()[index];
  fail(status, "argument {} of {} must be {}{}, but is {}", index + 1, signature_,
       parameter.spelling,
       parameter.kind == Kind::structure && !parameter.spelling.ends_with("bytes")
           ? text(" ({} bytes)", parameter.bytes)
           : "",
       given);
}

void Kernel::check_launch(const gpulib_launch& launch) const {
  const gpulib_device_properties& device = context().properties();
  check_extents("grid", launch.grid, device.max_grid);
  check_extents("block", launch.block, device.max_block);
  const int64_t threads = launch.block[0] * launch.block[1] * launch.block[2];
  if (threads > properties_.max_threads_per_block) {
    fail(GPULIB_ERROR_VALUE, "the block ({}) has {} threads; the limit for {} is {}",
         join(launch.block), threads, entry().readable.name, properties_.max_threads_per_block);
  }
  if (!entry().required_block.empty() &&
      !std::ranges::equal(entry().required_block, launch.block)) {
    fail(GPULIB_ERROR_VALUE, "{} requires the block ({})", entry().readable.name,
         join(entry().required_block));
  }
  const int64_t room = device.max_shared_bytes - properties_.static_shared_bytes;
  if (launch.shared_bytes < 0 || launch.shared_bytes > room) {
    fail(GPULIB_ERROR_VALUE,
         "{} bytes of dynamic shared memory were asked for; the maximum for {} on {} is {}",
         launch.shared_bytes, entry().readable.name, context().name(), room);
  }
}

void Kernel::check_array(size_t index, const Array& array) const {
  const Parameter& parameter = parameters()[index];
  const DType wanted = parameter.kind == Kind::pointer ? parameter.dtype : GPULIB_NO_DTYPE;
  // float2 serves for pairs of floats as often as for complex numbers.
  if (wanted != GPULIB_NO_DTYPE && array.dtype() != wanted && array.dtype() != real_type(wanted)) {
    refuse(index, GPULIB_ERROR_TYPE, text("an array of {}", name_of(array.dtype())));
  }
  if (parameter.kind == Kind::pointer && resolved_.writes[index] && array.layout.repeats()) {
    refuse(index, GPULIB_ERROR_VALUE, "a broadcast view, which cannot be written");
  }
}

void Kernel::pack_scalar(size_t index, const Scalar& scalar, std::byte* slot) const {
  const Parameter& parameter = parameters()[index];
  const auto given = [&] { return "the number " + scalar.describe(); };
  if (parameter.kind == Kind::pointer || parameter.kind == Kind::structure)
    refuse(index, GPULIB_ERROR_TYPE, given());
  const DType type =
      parameter.kind == Kind::scalar ? parameter.dtype : guess_type(parameter, scalar);
  if (is_inexact(type) ? !is_complex(type) && scalar.imaginary() != 0 : !scalar.fits(type)) {
    refuse(index, GPULIB_ERROR_RANGE, given() + ", which that cannot hold exactly");
  }
  const size_t part_size = size_of(real_type(type));
  for (int part = 0; part < (is_complex(type) ? 2 : 1); ++part) {
    const Bits bits = scalar.part(part, real_type(type));
    std::memcpy(slot + part * part_size, &bits, part_size);
  }
}

void Kernel::pack_value(size_t index, const Argument& argument, std::byte* slot) const {
  const Parameter& parameter = parameters()[index];
  if (argument.bytes) {
    if (std::ssize(*argument.bytes) != parameter.bytes)
      refuse(index, GPULIB_ERROR_TYPE, text("{} bytes", argument.bytes->size()));
    std::ranges::copy(*argument.bytes, slot);
  } else if (!argument.array) {
    pack_scalar(index, argument.scalar, slot);
  } else if (argument.array->size() == 1 && parameter.kind != Kind::structure) {
    pack_scalar(index, get_scalar(*argument.array), slot);
  } else {
    refuse(index, GPULIB_ERROR_TYPE,
           text("an array of shape {}", describe(argument.array->shape())));
  }
}

void Kernel::launch(const gpulib_launch& launch, std::span<const Argument> arguments,
                    const StreamPtr& stream) {
  if (arguments.size() != parameters().size()) {
    fail(GPULIB_ERROR_TYPE, "{} takes {} arguments, but {} were given", signature_,
         parameters().size(), arguments.size());
  }
  check_launch(launch);
  boost::container::small_vector<size_t, 16> pointers;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Array* array = arguments[i].array;
    if (array) require_same_context(context(), array->context());
    if (array && parameters()[i].may_be_pointer()) {
      check_array(i, *array);
      pointers.push_back(i);
    } else {
      pack_value(i, arguments[i], static_cast<std::byte*>(slots_[i]));
    }
  }

  // A kernel sees a view's elements packed, so one with gaps goes through a copy.
  std::vector<std::pair<size_t, Array>> staged;
  for (const size_t i : pointers) {
    const Array* array = arguments[i].array;
    const bool writes = resolved_.writes[i];
    if (!array->layout.is_packed()) {
      if (writes && !array->layout.repeats()) array->storage->memory_for_writing();
      array = &staged.emplace_back(i, copy(*array)).second;
    }
    (writes ? array->storage->memory_for_writing() : array->storage->memory())->use(stream, writes);
    const Address address = array->size() == 0 ? 0 : array->address();
    std::memcpy(slots_[i], &address, sizeof address);
  }
  module_->activate(*resolved_.image);
  count(GPULIB_COUNT_LAUNCHES);
  if (logging())
    trace("{}: launching {}, grid ({}), block ({})", context().name(), signature_,
          join(launch.grid), join(launch.block));
  try {
    function_->launch(launch, slots_.data(), stream.get());
  } catch (const Error& error) {
    // Backends know only the symbol.
    std::string message = error.what();
    if (const size_t at = message.find(entry().symbol); at != std::string::npos)
      message.replace(at, entry().symbol.size(), entry().readable.name);
    throw Error(error.status(), message);
  }
  for (auto& [i, result] : staged) {
    if (resolved_.writes[i] && !arguments[i].array->layout.repeats())
      assign(*arguments[i].array, std::move(result));
  }
}

}  // namespace gpulib
