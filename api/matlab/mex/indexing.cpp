// x(subscripts) on either side of an assignment.
#include <memory>

#include "api/matlab/mex/call.hpp"

namespace gpulib::matlab {
namespace {

/// Places along one dimension, from 0: a range if they step evenly, and otherwise an array.
struct Subscript {
  Subscript(const Argument& given, int64_t extent) {
    if (given.is_text()) {
      if (given.text() != ":") refuse("'{}' is not a subscript", given.text());
      is_colon = true;
      set_range({0, extent, 1}, {extent, 1});
    } else if (mxIsStruct(given.raw())) {
      const mxArray* field = mxGetField(given.raw(), 0, "range");
      if (!field) refuse("a struct is not a subscript");
      const Shape words = Argument(field).integers();
      set_range({words.at(0) - 1, words.at(2), words.at(1)}, {1, words.at(2)});
    } else if (given.type() == GPULIB_BOOL) {
      from_mask(given.array(), extent);
    } else {
      given.is_on_device() ? from_device(given.array()) : from_host(given);
    }
  }

  void set_range(const gpulib_range& given, Shape own_dims) {
    range = given;
    dims = std::move(own_dims);
    const int64_t last = range.start + (range.count - 1) * range.step;
    if (range.count > 0) set_bounds(std::min(range.start, last), std::max(range.start, last));
  }
  void set_bounds(int64_t lowest, int64_t highest) {
    if (lowest < 0) refuse("subscripts must be positive integers, not {}", lowest + 1);
    reach = highest + 1;
  }

  void from_host(const Argument& given) {
    Shape places = given.integers();
    for (int64_t& place : places) --place;
    const Shape own(mxGetDimensions(given.raw()),
                    mxGetDimensions(given.raw()) + mxGetNumberOfDimensions(given.raw()));
    const int64_t step = places.size() > 1 ? places[1] - places[0] : 1;
    const bool is_even = step != 0 && std::ranges::adjacent_find(places, [&](int64_t a, int64_t b) {
                                        return b - a != step;
                                      }) == places.end();
    if (is_even) return set_range({places.empty() ? 0 : places[0], std::ssize(places), step}, own);
    set_bounds(std::ranges::min(places), std::ranges::max(places));
    array = put(places);
    dims = own;
  }

  void from_device(gpulib_array given) {
    dims = size_vector(given);
    const Handle numbers = flat(given), whole = cast(numbers, GPULIB_INT64);
    array = operate("sub", whole, 1);
    if (count_of(dims) == 0) return;
    const Handle lowest = reduce(GPULIB_MIN, choose(operate("eq", whole, numbers), array, -1), 0),
                 highest = reduce(GPULIB_MAX, array, 0);
    if (only_element(lowest).integer < 0) refuse("subscripts must be positive integers");
    reach = only_element(highest).integer + 1;
  }

  void from_mask(gpulib_array mask, int64_t extent) {
    array = make(gpulib_where, mask, GPULIB_ROW_MAJOR);
    const Shape own = size_vector(mask);
    const int64_t found = count_of(array);
    dims = own == Shape{1, 1}               ? Shape{found, found}
           : own.size() == 2 && own[0] == 1 ? Shape{1, found}
                                            : Shape{found, 1};
    if (found > 0 && count_of(mask) > extent)
      reach = only_element(slice(array, {{found - 1, 1, 1}})).integer + 1;
  }

  int64_t count() const { return count_of(dims); }

  gpulib_range range{};
  Handle array;
  Shape dims;
  int64_t reach = 0;  ///< the least extent that has all the places
  bool is_colon = false;
};

/// The elements that the arguments from `first` on pick from an array of these dimensions.
struct Selection {
  Selection(const Call& call, size_t first, const Shape& own) : dims(own) {
    const size_t rank = call.size() - first;
    if (rank == 0) refuse("a subscript is needed");
    // The last subscript runs through all the dimensions that remain.
    dims.resize(std::max(dims.size(), rank), 1);
    dims[rank - 1] = count_of(Shape(dims.begin() + static_cast<ptrdiff_t>(rank) - 1, dims.end()));
    dims.resize(rank);
    for (size_t d = 0; d < rank; ++d)
      counts.push_back(subscripts.emplace_back(call[first + d], dims[d]).count());
  }

  bool is_slice() const {
    return std::ranges::all_of(subscripts, [](const Subscript& each) { return each.array == 0; });
  }
  Handle view(gpulib_array x) const {
    std::vector<gpulib_range> ranges(subscripts.size());
    std::ranges::transform(subscripts, ranges.begin(), &Subscript::range);
    return slice(with_dims(x, dims), ranges);
  }
  std::vector<Handle> indices() const {
    std::vector<Handle> all;
    for (const Subscript& each : subscripts)
      all.push_back(along(each.array != 0 ? flat(each.array) : counting(each.range), all.size(),
                          dims.size()));
    return all;
  }

  Shape dims, counts;
  std::vector<Subscript> subscripts;
};

bool is_vector(const Shape& dims) { return dims.size() == 2 && (dims[0] == 1) != (dims[1] == 1); }

void read(Call& call) {
  const gpulib_array x = call[0].array();
  if (call.size() == 1) return call.give(with_rank(x, 2));
  const Shape own = size_vector(x);
  const Selection selection(call, 1, own);
  for (size_t d = 0; d < selection.dims.size(); ++d) {
    if (selection.subscripts[d].reach > selection.dims[d])
      refuse("index {} is out of bounds: it must not exceed {}", selection.subscripts[d].reach,
             selection.dims[d]);
  }
  Shape dims = selection.counts;
  if (dims.size() == 1) {
    const Subscript& only = selection.subscripts[0];
    dims = !only.is_colon && is_vector(own) && is_vector(only.dims)
               ? (own[0] == 1 ? Shape{1, dims[0]} : Shape{dims[0], 1})
               : only.dims;
  }
  // A copy, so that a small part does not keep the whole array alive.
  call.give(with_dims(selection.is_slice() ? copy_of(selection.view(x))
                                           : gather(with_dims(x, selection.dims),
                                                    selection.indices(), GPULIB_INDEX_CLIP),
                      dims));
}

/// The dimensions that an array needs for the selection to fit, which is then made to refer to
/// them.
Shape make_room(Selection& selection, const Shape& own) {
  const Shape before = selection.dims;
  for (size_t d = 0; d < before.size(); ++d)
    selection.dims[d] = std::max(before[d], selection.subscripts[d].reach);
  if (selection.dims == before) return own;
  if (before.size() >= own.size()) return selection.dims;
  if (before.size() > 1 || own.size() > 2 || (own[0] > 1 && own[1] != 1))
    refuse("the array cannot grow, since the dimension is ambiguous");
  return own[0] > 1 ? Shape{selection.dims[0], 1} : Shape{1, selection.dims[0]};
}

void write(Call& call) {
  const gpulib_array x = call[0].array();
  const Shape own = size_vector(x);
  // The array keeps its class, though it may become complex; [] has none yet.
  gpulib_dtype type = type_of(x);
  if (type == GPULIB_FLOAT64 && own == Shape{0, 0}) type = call[1].type();
  if (is_complex(call[1].type()) && is_inexact(type)) type = complex_type(real_type(type));
  const auto selection = std::make_shared<Selection>(call, 2, own);
  Shape wanted = selection->counts, given = size_vector(call[1].array());
  std::erase(wanted, 1);
  std::erase(given, 1);
  const bool is_scalar = given.empty();
  if (!is_scalar &&
      (selection->counts.size() == 1 ? count_of(given) != count_of(wanted) : given != wanted))
    refuse("{} values cannot be assigned to {} elements", joined(size_vector(call[1].array()), "x"),
           joined(selection->counts, "x"));
  const auto values = std::make_shared<Handle>(
      with_dims(convert(call[1].array(), type), is_scalar ? Shape() : selection->counts));

  const Shape dims = make_room(*selection, own);
  Handle result = dims == own ? convert(x, type) : full(type, trimmed(dims, 2), 0);
  if (dims != own && count_of(own) > 0) {
    std::vector<gpulib_range> corner;
    for (const int64_t extent : trimmed(own, dims_of(result).size()))
      corner.push_back({0, extent, 1});
    assign(slice(result, corner), with_rank(convert(x, type), corner.size()));
  }
  const gpulib_array target = call.give_as_it_is(std::move(result));
  const auto run = [=] {
    if (selection->is_slice()) return assign(selection->view(target), *values);
    scatter(with_dims(target, selection->dims), selection->indices(), GPULIB_INDEX_CLIP, *values);
  };
  session().assignment = {target, run};
}

}  // namespace

void add_indexing(Commands& commands) {
  commands["read"] = read;
  commands["write"] = write;
}

}  // namespace gpulib::matlab
