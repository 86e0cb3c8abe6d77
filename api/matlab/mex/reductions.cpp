// Reductions, scans, sorting and transforms.
#include <cmath>

#include "api/matlab/mex/call.hpp"

namespace gpulib::matlab {
namespace {

/// The first argument, and the dimension to work along, from the argument at `position` or 'all'.
struct Along {
  Along(Call& call, size_t position) {
    const bool is_all = call.take_option("all");
    call.expect_at_most(position + 1);
    const Shape dims = size_vector(call[0].array());
    const bool is_whole = is_all || (dims == Shape{0, 0} && !call.has(position));
    dimension = is_whole ? 0 : dimension_of(call, position, dims);
    x = is_whole ? flat(call[0].array()) : with_rank(call[0].array(), dimension + 1);
  }
  int64_t axis() const { return axis_of(dimension); }
  int64_t length() const { return dims_of(x)[dimension]; }

  Handle x;
  int64_t dimension;
};

Handle as_inexact(gpulib_array x) { return cast(x, inexact(type_of(x))); }
Handle from_one(const Handle& indices) { return operate("add", cast(indices, GPULIB_FLOAT64), 1); }

/// Integers keep their class, and saturate once, at the end.
void total(Call& call, gpulib_reduction kind, bool running) {
  const bool is_native = call.take_option("native"), as_double = call.take_option("double");
  const Along along(call, 1);
  const gpulib_dtype own = type_of(along.x);
  const bool keeps_class = is_integer(own) && !as_double && (kind != GPULIB_MEAN || is_native);
  const bool is_exact = keeps_class && kind == GPULIB_SUM;
  const Handle terms = is_exact                        ? copy_of(along.x)
                       : as_double && !is_complex(own) ? cast(along.x, GPULIB_FLOAT64)
                                                       : as_inexact(along.x);
  const Handle result = running
                            ? make(gpulib_accumulate, kind, terms, along.axis(), GPULIB_NO_DTYPE)
                            : reduce(kind, terms, along.dimension);
  call.give(convert(result, keeps_class ? own : type_of(result)));
}

/// NaN is passed over, and complex numbers compare by magnitude.
void extreme(Call& call, bool greatest) {
  const Along along(call, 2);
  if (count_of(call[0].array()) == 0 && along.length() == 0) {
    call.give(with_rank(call[0].array(), 2));
    return call.give(cast(call[0].array(), GPULIB_FLOAT64));
  }
  const bool is_real = !is_complex(type_of(along.x));
  const Handle key = is_real ? copy_of(along.x) : operate("abs", along.x);
  const Handle best = reduce(greatest ? GPULIB_NANMAX : GPULIB_NANMIN, key, along.dimension);
  if (is_real) call.give(best);
  if (is_real && call.wanted() == 1) return;
  const Handle places = reduce(GPULIB_ARGMAX, operate("eq", key, best), along.dimension);
  if (!is_real)
    call.give(take(along.x, flat_positions(dims_of(along.x), along.dimension, places),
                   GPULIB_INDEX_CLIP));
  call.give(from_one(places));
}

Handle variance(Call& call) {
  const Along along(call, 2);
  const int64_t axis = along.axis(), weight = call.has(1) ? call[1].integer() : 0;
  if (weight != 0 && weight != 1) refuse("the weight must be 0 or 1");
  return make(gpulib_variance, as_inexact(along.x), &axis, 1, true,
              weight == 0 && along.length() > 1 ? 1.0 : 0.0);
}

void norm(Call& call) {
  const bool is_frobenius = call.take_option("fro");
  const bool is_infinite = call.take_option("inf") || call.take_option("Inf");
  call.expect_at_most(2);
  const Shape dims = size_vector(call[0].array());
  if (!is_frobenius && (dims.size() > 2 || std::ranges::min(dims) > 1))
    refuse("of a matrix's norms, only 'fro' is supported");
  const double order = is_infinite ? HUGE_VAL : call.has(1) ? call[1].reals()[0] : 2;
  const Handle sizes = operate("abs", flat(as_inexact(call[0].array())));
  if (count_of(sizes) == 0) return call.give(full(type_of(sizes), {}, 0));
  if (std::isinf(order)) return call.give(reduce(order > 0 ? GPULIB_MAX : GPULIB_MIN, sizes, 0));
  // Scaled, so that the powers neither overflow nor vanish.
  const Handle largest = reduce(GPULIB_MAX, sizes, 0);
  const Handle scale = choose(
      operate("logical_and", operate("gt", largest, 0), operate("is_finite", largest)), largest, 1);
  const Handle powers = reduce(GPULIB_SUM, operate("pow", operate("div", sizes, scale), order), 0);
  call.give(operate("mult", scale, operate("pow", powers, 1 / order)));
}

void dot(Call& call) {
  call.expect_at_most(3);
  const gpulib_dtype type = inexact(result_type(call[0].type(), call[1].type()));
  const Shape dims = size_vector(call[0].array());
  const bool is_vector = dims.size() == 2 && std::ranges::min(dims) == 1 && !call.has(2);
  if (is_vector ? count_of(dims) != count_of(call[1].array())
                : dims != size_vector(call[1].array()))
    refuse("the sizes must match");
  const Handle terms = operate("mult", operate("conj", cast(call[0].array(), type)),
                               with_dims(cast(call[1].array(), type), dims));
  const int64_t dimension = dimension_of(call, 2, dims);
  call.give(reduce(GPULIB_SUM, with_rank(terms, dimension + 1), dimension));
}

void sort(Call& call) {
  call.take_option("ascend");
  const bool descending = call.take_option("descend");
  const Along along(call, 1);
  const auto give = [&](const Handle& result) {
    call.give(with_dims(result, size_vector(call[0].array())));
  };
  give(make(gpulib_sort, along.x, along.axis(), descending));
  if (call.wanted() > 1) give(from_one(make(gpulib_argsort, along.x, along.axis(), descending)));
}

void find(Call& call) {
  const bool from_end = call.take_option("last");
  call.take_option("first");
  call.expect_at_most(2);
  const Shape dims = size_vector(call[0].array());
  Handle found = make(gpulib_where, call[0].array(), GPULIB_ROW_MAJOR);
  const int64_t count = std::min(count_of(found), call.has(1) ? call[1].integer() : INT64_MAX);
  found = slice(found, {{from_end ? count_of(found) - count : 0, count, 1}});
  const bool is_row = dims.size() == 2 && dims[0] == 1,
             is_void = count == 0 && dims[0] == dims[1] && dims[0] < 2;
  found = with_dims(found, is_void ? Shape{0, 0} : is_row ? Shape{1, count} : Shape{count, 1});
  if (call.wanted() == 1) return call.give(from_one(found));
  call.give(from_one(operate("mod", found, dims[0])));
  call.give(from_one(operate("trunc_div", found, dims[0])));
  if (call.wanted() > 2) call.give(take(call[0].array(), found, GPULIB_INDEX_CLIP));
}

/// Over `rank` dimensions: 1 is the one given or the first that is not 1, and 0 is all.
void transform(Call& call, bool inverse, size_t rank) {
  const bool is_symmetric = inverse && call.take_option("symmetric");
  call.expect_at_most(3);
  const Shape dims = size_vector(call[0].array());
  Shape axes(rank > 0 ? rank : dims.size()), lengths;
  std::iota(axes.begin(), axes.end(), rank == 1 ? dimension_of(call, 2, dims) : 0);
  const Handle x = with_rank(as_inexact(call[0].array()), axes.back() + 1);
  std::ranges::transform(axes, axes.begin(), axis_of);
  for (size_t i = 1; i <= std::max<size_t>(rank, 1) && call.has(i); ++i)
    std::ranges::copy(call[i].integers(), std::back_inserter(lengths));
  if (!lengths.empty() && lengths.size() != axes.size())
    refuse("{} lengths are needed", axes.size());
  const Handle result = make(gpulib_fft, inverse ? GPULIB_FFT_INVERSE : GPULIB_FFT_FORWARD, x,
                             axes.data(), lengths.empty() ? nullptr : lengths.data(),
                             std::ssize(axes), inverse ? GPULIB_SCALE_N : GPULIB_SCALE_NONE);
  call.give(operate(is_symmetric ? "real" : "positive", result));
}

}  // namespace

void add_reductions(Commands& commands) {
  using Row = std::pair<const char*, gpulib_reduction>;
  for (const auto& [name, which] : {Row{"sum", GPULIB_SUM},
                                    {"prod", GPULIB_PRODUCT},
                                    {"mean", GPULIB_MEAN},
                                    {"cumsum", GPULIB_SUM},
                                    {"cumprod", GPULIB_PRODUCT}}) {
    commands[name] = [kind = which, running = std::string_view(name).starts_with("cum")](
                         Call& call) { total(call, kind, running); };
  }
  for (const auto& [name, which] : {Row{"any", GPULIB_ANY}, {"all", GPULIB_ALL}}) {
    commands[name] = [kind = which](Call& call) {
      const Along along(call, 1);
      call.give(reduce(kind, along.x, along.dimension));
    };
  }
  for (const bool greatest : {false, true}) {
    commands[greatest ? "max" : "min"] =
        [greatest, of_two = commands.at(greatest ? "greater_of" : "lesser_of")](Call& call) {
          call.size() == 2 ? of_two(call) : extreme(call, greatest);
        };
  }
  commands["nnz"] = [](Call& call) {
    call.give(cast(reduce(GPULIB_COUNT_NONZERO, flat(call[0].array()), 0), GPULIB_FLOAT64));
  };
  commands["var"] = [](Call& call) { call.give(variance(call)); };
  commands["std"] = [](Call& call) { call.give(operate("sqrt", variance(call))); };
  commands["norm"] = norm;
  commands["dot"] = dot;
  commands["sort"] = sort;
  commands["find"] = find;
  for (const auto& [suffix, count] : {std::pair{"", 1}, {"2", 2}, {"n", 0}}) {
    for (const bool inverse : {false, true})
      commands[std::format("{}fft{}", inverse ? "i" : "", suffix)] =
          [inverse, rank = count](Call& call) { transform(call, inverse, rank); };
  }
}

}  // namespace gpulib::matlab
