#include "api/matlab/mex/call.hpp"

#include <cmath>
#include <random>

namespace gpulib::matlab {
namespace {

/// By gpulib_dtype.
constexpr std::array class_ids = {mxLOGICAL_CLASS, mxINT8_CLASS,   mxINT16_CLASS,  mxINT32_CLASS,
                                  mxINT64_CLASS,   mxUINT8_CLASS,  mxUINT16_CLASS, mxUINT32_CLASS,
                                  mxUINT64_CLASS,  mxSINGLE_CLASS, mxDOUBLE_CLASS};
constexpr std::array class_names = {"logical", "int8",   "int16",  "int32",  "int64", "uint8",
                                    "uint16",  "uint32", "uint64", "single", "double"};

/// Goes with each handle, since Octave's own file formats store a gpuArray as its handle.
uint64_t process_mark() {
  static const uint64_t mark = std::random_device()() + uint64_t{1};
  return mark;
}

Handle saturate(gpulib_array x, gpulib_dtype type) {
  const bool is_signed = type < GPULIB_UINT8;
  const uint64_t highest = ~uint64_t{0} >> (64 - 8 * size_of(type) + is_signed);
  const gpulib_value most{.kind = GPULIB_VALUE_UNSIGNED, .unsigned_integer = highest};
  const gpulib_value least = value(is_signed ? -static_cast<int64_t>(highest) - 1 : 0);
  const Handle own = copy_of(x);
  return choose(operate("gt", own, most), most,
                choose(operate("lt", own, least), least, cast(x, type)));
}

}  // namespace

const char* class_name(gpulib_dtype type) { return class_names[real_type(type)]; }

gpulib_dtype class_named(std::string_view name) {
  const auto* found = std::ranges::find(class_names, name);
  return found == class_names.end() ? GPULIB_NO_DTYPE
                                    : static_cast<gpulib_dtype>(found - class_names.begin());
}

Handle convert(gpulib_array x, gpulib_dtype type) {
  const gpulib_dtype from = type_of(x);
  if (!is_integer(type) || from == type || from == GPULIB_BOOL) return cast(x, type);
  if (is_complex(from)) refuse("complex integers are not supported");
  return is_inexact(from) ? cast(make(gpulib_round, x), type) : saturate(x, type);
}

gpulib_dtype result_type(gpulib_dtype left, gpulib_dtype right) {
  if (is_integer(left) && is_integer(right) && left != right)
    refuse("{} and {} cannot be combined", class_name(left), class_name(right));
  if (is_integer(left) || is_integer(right)) return is_integer(left) ? left : right;
  const gpulib_dtype real = std::min(real_type(inexact(left)), real_type(inexact(right)));
  return is_complex(left) || is_complex(right) ? complex_type(real) : real;
}

gpulib_handle Argument::handle() const {
  const mxArray* held =
      is_on_device() && mxGetNumberOfElements(given_) == 1 ? mxGetCell(given_, 0) : nullptr;
  if (!held || !mxIsUint64(held) || mxGetNumberOfElements(held) != 2)
    refuse("a {} cannot be used here", mxGetClassName(given_));
  const auto* words = static_cast<const uint64_t*>(mxGetData(held));
  if (words[1] != process_mark())
    refuse("the array is from another process; gather before saving, or save with -v7");
  return words[0];
}

gpulib_dtype Argument::type() const {
  if (is_on_device()) return type_of(array());
  const auto* found = std::ranges::find(class_ids, mxGetClassID(given_));
  if (found == class_ids.end() || mxIsSparse(given_))
    refuse("a full numeric or logical array is needed, not a {}{}",
           mxIsSparse(given_) ? "sparse " : "", mxGetClassName(given_));
  const auto real = static_cast<gpulib_dtype>(found - class_ids.begin());
  if (mxIsComplex(given_) && !is_inexact(real)) refuse("complex integers are not supported");
  return mxIsComplex(given_) ? complex_type(real) : real;
}

Handle Argument::copied_to(gpulib_device device) const {
  const gpulib_dtype own = type();
  const mwSize* dims = mxGetDimensions(given_);
  const Shape shape = reversed({dims, dims + mxGetNumberOfDimensions(given_)});
  return make(gpulib_put, device, mxGetData(given_), own, std::ssize(shape), shape.data(),
              GPULIB_ROW_MAJOR);
}

gpulib_array Argument::array() const {
  if (!is_on_device()) {
    if (uploaded_ == 0) uploaded_ = is_number() ? full(type(), {1, 1}, number()) : copied_to(0);
    return uploaded_;
  }
  if (!session().objects.contains(handle())) refuse("the data no longer exists on the device");
  return handle();
}

gpulib_value Argument::number() const {
  if (is_on_device()) return only_element(array());
  return is_number() && type() == GPULIB_FLOAT64 ? value(mxGetScalar(given_))
                                                 : only_element(on_host());
}

std::vector<double> Argument::reals() const {
  if (is_on_device()) return get<double>(cast(array(), GPULIB_FLOAT64));
  if (type() != GPULIB_FLOAT64) return get<double>(cast(on_host(), GPULIB_FLOAT64));
  const auto* data = static_cast<const double*>(mxGetData(given_));
  return {data, data + mxGetNumberOfElements(given_)};
}

Shape Argument::integers() const {
  Shape values;
  for (const double real : reals()) {
    if (real != std::floor(real) || std::abs(real) > 0x1p62)
      refuse("an integer is needed, not {}", real);
    values.push_back(static_cast<int64_t>(real));
  }
  return values;
}

int64_t Argument::integer() const {
  const Shape values = integers();
  if (values.size() != 1) refuse("one number is needed, not {}", values.size());
  return values[0];
}

std::string Argument::text() const {
  if (!is_text()) refuse("text is needed, not a {}", mxGetClassName(given_));
  const std::unique_ptr<char, void (*)(void*)> characters(mxArrayToString(given_), mxFree);
  return characters ? characters.get() : "";
}

const Argument& Call::operator[](size_t index) const {
  if (index >= size()) refuse("not enough input arguments");
  return arguments[index];
}

bool Call::take_option(std::string_view word) {
  return std::erase_if(arguments, [&](const Argument& given) {
           return given.is_text() && given.text() == word;
         }) > 0;
}

void Call::expect_at_most(size_t count) const {
  for (const Argument& given : arguments) {
    if (given.is_text()) refuse("the option '{}' is not supported here", given.text());
  }
  if (size() > count) refuse("too many input arguments");
}

void Call::give(mxArray* value) {
  if (given_ < wanted()) outputs_[given_++] = value;
}

gpulib_array Call::give_as_it_is(Handle array) {
  const gpulib_array handle = array;
  if (given_ < wanted()) give(session().adopt(std::move(array)));
  return handle;
}

mxArray* Session::adopt(Handle object) {
  mxArray *cell = mxCreateCellMatrix(1, 1), *number = host_array(GPULIB_UINT64, {1, 2});
  const gpulib_handle handle = object;
  std::ranges::copy(std::array{handle, process_mark()}, static_cast<uint64_t*>(mxGetData(number)));
  mxSetCell(cell, 0, number);
  objects.emplace(handle, std::move(object));
  return cell;
}

// One that fails stays, so that its array is never seen without it.
void Session::finish_assignment() {
  if (assignment && objects.contains(assignment->target)) assignment->run();
  assignment.reset();
}

Session& session() {
  static auto* instance = new Session;
  return *instance;
}

mxArray* host_array(gpulib_dtype type, const Shape& dims) {
  const std::vector<mwSize> sizes(dims.begin(), dims.end());
  const auto rank = static_cast<mwSize>(sizes.size());
  if (type == GPULIB_BOOL) return mxCreateLogicalArray(rank, sizes.data());
  if (!is_complex(type))
    return mxCreateUninitNumericArray(rank, sizes.data(), class_ids[type], mxREAL);
  // Octave 7 would allocate an interleaved complex array at half its size.
  mxArray* array = mxCreateNumericMatrix(0, 0, class_ids[real_type(type)], mxCOMPLEX);
  if (count_of(dims) > 0) mxSetData(array, mxMalloc(count_of(dims) * size_of(type)));
  mxSetDimensions(array, sizes.data(), rank);
  return array;
}

mxArray* row_of(const Shape& values) {
  mxArray* row = host_array(GPULIB_FLOAT64, {1, std::ssize(values)});
  std::ranges::copy(values, static_cast<double*>(mxGetData(row)));
  return row;
}

mxArray* struct_of(std::initializer_list<std::pair<const char*, mxArray*>> fields) {
  mxArray* result = mxCreateStructMatrix(1, 1, 0, nullptr);
  for (const auto& [name, content] : fields)
    mxSetFieldByNumber(result, 0, mxAddField(result, name), content);
  return result;
}

int64_t dimension_of(const Call& call, size_t position, const Shape& dims) {
  if (!call.has(position)) {
    const auto found = std::ranges::find_if(dims, [](int64_t extent) { return extent != 1; });
    return found == dims.end() ? 0 : found - dims.begin();
  }
  const int64_t given = call[position].integer();
  if (given < 1 || given > GPULIB_MAX_RANK)
    refuse("a dimension is from 1 to {}, not {}", int{GPULIB_MAX_RANK}, given);
  return given - 1;
}

}  // namespace gpulib::matlab
