// One call from MATLAB. A gpuArray or a kernel comes and goes as a cell that holds its handle.
#pragma once

#include <mex.h>

#include <functional>
#include <map>
#include <optional>
#include <unordered_map>

#include "api/support/arrays.hpp"

namespace gpulib::matlab {

using namespace client;

/// Like "single"; the same for its complex type.
const char* class_name(gpulib_dtype type);
/// GPULIB_NO_DTYPE if there is no such class.
gpulib_dtype class_named(std::string_view name);
/// As MATLAB converts: to an integer type by rounding and saturating.
Handle convert(gpulib_array x, gpulib_dtype type);
/// The class of an arithmetic result, by MATLAB's rules.
gpulib_dtype result_type(gpulib_dtype left, gpulib_dtype right);
/// The class that totals and functions of this one are computed in.
inline gpulib_dtype inexact(gpulib_dtype type) { return is_inexact(type) ? type : GPULIB_FLOAT64; }
/// At least two dimensions, as SIZE gives them.
inline Shape size_vector(gpulib_array x) { return trimmed(dims_of(x), 2); }

class Argument {
 public:
  explicit Argument(const mxArray* given) : given_(given) {}

  const mxArray* raw() const { return given_; }
  bool is_on_device() const { return mxIsCell(given_); }
  bool is_text() const { return mxIsChar(given_); }
  /// On the host, and empty.
  bool is_omitted() const { return mxIsEmpty(given_); }
  bool is_number() const {
    return (mxIsNumeric(given_) || mxIsLogical(given_)) && mxGetNumberOfElements(given_) == 1;
  }

  gpulib_handle handle() const;
  gpulib_dtype type() const;
  /// A host array is uploaded.
  gpulib_array array() const;
  /// A host array on the `host` device, where it can be converted without waiting for a GPU.
  Handle on_host() const { return copied_to(host_device()); }
  gpulib_value number() const;
  std::vector<double> reals() const;
  Shape integers() const;
  int64_t integer() const;
  std::string text() const;

 private:
  /// The same data on `device`.
  Handle copied_to(gpulib_device device) const;

  const mxArray* given_;
  mutable Handle uploaded_;
};

class Call {
 public:
  Call(std::span<const mxArray*> inputs, std::span<mxArray*> outputs)
      : arguments(inputs.begin(), inputs.end()), outputs_(outputs) {}

  const Argument& operator[](size_t index) const;
  size_t size() const { return arguments.size(); }
  /// Whether there is an argument here other than [].
  bool has(size_t index) const { return index < size() && !arguments[index].is_omitted(); }
  /// Removes a word from the arguments, and says whether it was there.
  bool take_option(std::string_view word);
  /// Refuses further arguments, and words that have not been taken.
  void expect_at_most(size_t count) const;

  /// 1 even if the caller names no output, since there is `ans`.
  size_t wanted() const { return outputs_.size(); }
  /// Each sets the next output, if that is wanted. The last two return a gpuArray.
  void give(mxArray* value);
  void give(const Handle& array) { give_as_it_is(with_dims(array, size_vector(array))); }
  gpulib_array give_as_it_is(Handle array);

  std::vector<Argument> arguments;

 private:
  std::span<mxArray*> outputs_;
  size_t given_ = 0;
};

/// What the interpreter owns, which lasts until it is freed or the device is reset.
struct Session {
  /// An assignment to elements waits for the next call. By then the array's old value has usually
  /// been freed, and so need not be copied.
  struct Assignment {
    gpulib_array target;
    std::function<void()> run;
  };

  /// Returns the cell for it.
  mxArray* adopt(Handle object);
  void finish_assignment();

  std::unordered_map<gpulib_handle, Handle> objects;
  std::optional<Assignment> assignment;
};
Session& session();

mxArray* host_array(gpulib_dtype type, const Shape& dims);
mxArray* row_of(const Shape& values);
mxArray* struct_of(std::initializer_list<std::pair<const char*, mxArray*>> fields);

/// From 0: the one that the argument at `position` names, or else the first of `dims` that is
/// not 1.
int64_t dimension_of(const Call& call, size_t position, const Shape& dims);

using Commands = std::map<std::string, std::function<void(Call&)>, std::less<>>;

void add_elementwise(Commands& commands);
void add_construction(Commands& commands);
void add_reductions(Commands& commands);
void add_indexing(Commands& commands);
void add_device(Commands& commands);
void add_kernels(Commands& commands);

}  // namespace gpulib::matlab
