// Making and rearranging arrays.
#include <cmath>

#include "api/matlab/mex/call.hpp"

namespace gpulib::matlab {
namespace {

/// Sizes as one vector or as several numbers, from this argument on. One number means a square.
Shape sizes_from(const Call& call, size_t first) {
  call.expect_at_most(first + GPULIB_MAX_RANK);
  Shape dims;
  for (size_t i = first; i < call.size(); ++i) {
    for (const int64_t extent : call[i].integers()) dims.push_back(std::max<int64_t>(extent, 0));
  }
  return dims.size() == 1 ? Shape{dims[0], dims[0]} : trimmed(dims, 2);
}

/// Removes a class's name, or 'like' and its model, from the end of the arguments.
gpulib_dtype take_class(Call& call, gpulib_dtype usual) {
  call.take_option("gpuArray");
  const bool has_model = call.take_option("like");
  if (call.size() == 0 || !(has_model || call.arguments.back().is_text())) return usual;
  const Argument& last = call.arguments.back();
  const gpulib_dtype type = has_model ? last.type() : class_named(last.text());
  if (type == GPULIB_NO_DTYPE) refuse("a gpuArray cannot be of the class '{}'", last.text());
  call.arguments.pop_back();
  return usual == GPULIB_BOOL ? usual : type;
}

/// One stream for the process, which like MATLAB's starts the same each time.
void random_numbers(Call& call, decltype(gpulib_randomu) generate) {
  static uint64_t used = 0;
  const gpulib_dtype type = take_class(call, GPULIB_FLOAT64);
  const Shape shape = reversed(sizes_from(call, 0));
  // Counted in blocks of 16 bytes, so that the two precisions never share bits.
  const uint64_t per_block = 16 / size_of(real_type(type));
  call.give(
      make(generate, 0, real_type(type), std::ssize(shape), shape.data(), 0, used * per_block));
  used += count_of(shape) / per_block + 1;
}

void identity(Call& call) {
  const gpulib_dtype type = take_class(call, GPULIB_FLOAT64);
  call.give(make(gpulib_band, full(type, sizes_from(call, 0), 1), 0, 0));
}

double scalar(const Argument& given) {
  const std::vector<double> values = given.reals();
  if (values.size() != 1) refuse("one number is needed, not {}", values.size());
  return values[0];
}

void colon(Call& call) {
  call.expect_at_most(3);
  const double first = scalar(call[0]), step = call.size() == 3 ? scalar(call[1]) : 1,
               last = scalar(call[std::max<size_t>(call.size(), 2) - 1]);
  const double steps = step == 0 ? -1 : std::floor((last - first) / step * (1 + 0x1p-51));
  if (!(steps < 0x1p56)) refuse("the range has too many elements");
  const gpulib_value start = value(first), stride = value(step);
  const Handle range = make(gpulib_arange, 0, GPULIB_FLOAT64,
                            static_cast<int64_t>(std::max(steps + 1, 0.0)), &start, &stride);
  call.give(convert(along(operate(step > 0 ? "minimum" : "maximum", range, last), 1, 2),
                    result_type(call[0].type(), call[1].type())));
}

void linspace(Call& call) {
  call.expect_at_most(3);
  const gpulib_value first = call[0].number(), last = call[1].number();
  const int64_t count = call.has(2) ? std::max<int64_t>(call[2].integer(), 0) : 100;
  const gpulib_dtype type = inexact(result_type(call[0].type(), call[1].type()));
  call.give(
      along(make(gpulib_linspace, 0, type, count, count == 1 ? &last : &first, &last, true), 1, 2));
}

void reshape(Call& call) {
  const gpulib_array x = call[0].array();
  Shape dims;
  for (size_t i = 1; i < call.size(); ++i) {
    for (const int64_t extent : call[i].is_omitted() ? Shape{-1} : call[i].integers())
      dims.push_back(extent);
  }
  call.give(with_dims(x, dims));
}

Handle transposed(const Argument& x) {
  if (size_vector(x.array()).size() > 2) refuse("only a matrix can be transposed; use permute");
  return permuted(x.array(), {1, 0});
}

void permute(Call& call) {
  Shape order = call[1].integers();
  for (int64_t& dimension : order) --dimension;
  if (std::ranges::any_of(order, [](int64_t dimension) { return dimension < 0; }))
    refuse("dimensions count from 1");
  call.give(permuted(with_rank(call[0].array(), order.size()), order));
}

void squeeze(Call& call) {
  Shape dims = size_vector(call[0].array());
  if (dims.size() > 2) std::erase(dims, 1);
  call.give(with_dims(call[0].array(), dims));
}

void repmat(Call& call) {
  Shape dims = size_vector(call[0].array()), counts = sizes_from(call, 1), spaced, spread;
  dims = trimmed(dims, counts.size());
  counts.resize(dims.size(), 1);
  for (size_t d = 0; d < dims.size(); ++d) {
    spaced.insert(spaced.end(), {dims[d], 1});
    spread.insert(spread.end(), {dims[d], counts[d]});
    dims[d] *= counts[d];
  }
  call.give(with_dims(copy_of(make(gpulib_broadcast, with_dims(call[0].array(), spaced),
                                   std::ssize(spread), reversed(spread).data())),
                      dims));
}

void circshift(Call& call) {
  const Shape dims = size_vector(call[0].array());
  Shape shifts = call[1].integers();
  if (shifts.size() == 1) shifts.insert(shifts.begin(), dimension_of(call, 2, dims), 0);
  shifts.resize(dims.size(), 0);
  call.give(make(gpulib_shift, call[0].array(), reversed(shifts).data(), std::ssize(shifts)));
}

/// Of the arguments from `first` on. One that is 0 by 0 is left out.
Handle concatenated(const Call& call, size_t first, int64_t dimension) {
  gpulib_dtype type = call[first].type();
  size_t rank = dimension + 1;
  for (size_t i = first; i < call.size(); ++i) {
    const bool stays = type == call[i].type() || (is_integer(type) && is_integer(call[i].type()));
    type = stays ? type : result_type(type, call[i].type());
    rank = std::max(rank, size_vector(call[i].array()).size());
  }
  std::vector<Handle> parts;
  for (size_t i = first; i < call.size(); ++i) {
    if (size_vector(call[i].array()) != Shape{0, 0})
      parts.push_back(with_rank(convert(call[i].array(), type), rank));
  }
  if (parts.empty()) return full(type, {0, 0}, 0);
  return make(gpulib_concatenate, std::vector<gpulib_array>(parts.begin(), parts.end()).data(),
              std::ssize(parts), axis_of(dimension));
}

}  // namespace

void add_construction(Commands& commands) {
  using Row = std::tuple<const char*, double, gpulib_dtype>;
  for (const auto& [name, number, usual] : {Row{"zeros", 0, GPULIB_FLOAT64},
                                            {"ones", 1, GPULIB_FLOAT64},
                                            {"nan", NAN, GPULIB_FLOAT64},
                                            {"NaN", NAN, GPULIB_FLOAT64},
                                            {"inf", INFINITY, GPULIB_FLOAT64},
                                            {"Inf", INFINITY, GPULIB_FLOAT64},
                                            {"true", 1, GPULIB_BOOL},
                                            {"false", 0, GPULIB_BOOL}}) {
    commands[name] = [fill = number, otherwise = usual](Call& call) {
      const gpulib_dtype type = take_class(call, otherwise);
      call.give(full(type, sizes_from(call, 0), fill));
    };
  }
  commands["rand"] = [](Call& call) { random_numbers(call, gpulib_randomu); };
  commands["randn"] = [](Call& call) { random_numbers(call, gpulib_randomn); };
  commands["eye"] = identity;
  commands["colon"] = colon;
  commands["linspace"] = linspace;

  commands["reshape"] = reshape;
  commands["permute"] = permute;
  commands["squeeze"] = squeeze;
  commands["repmat"] = repmat;
  commands["circshift"] = circshift;
  commands["transpose"] = [](Call& call) { call.give(transposed(call[0])); };
  commands["ctranspose"] = [](Call& call) {
    call.give(is_complex(call[0].type()) ? operate("conj", transposed(call[0]))
                                         : transposed(call[0]));
  };
  commands["vertcat"] = [](Call& call) { call.give(concatenated(call, 0, 0)); };
  commands["horzcat"] = [](Call& call) { call.give(concatenated(call, 0, 1)); };
  commands["cat"] = [](Call& call) { call.give(concatenated(call, 1, dimension_of(call, 0, {}))); };
}

}  // namespace gpulib::matlab
