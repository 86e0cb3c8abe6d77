// Brackets, gpuSubscript and gpuSubArr. Arrays of indices clip; numbers and ranges are checked.
#include "api/idl/library/request.hpp"

namespace gpulib::idl {
namespace {

Handle index_array(const Operand& given) { return cast(given.array(), GPULIB_INT64); }

/// The part of an array that brackets name. The arguments are the array, whether each subscript is
/// a range, and the subscripts.
class Selection {
 public:
  explicit Selection(const Request& request)
      : is_range_(request[1].integers()), subscripts_(request.arguments.subspan(2)) {
    const Shape own = dims_of(request[0].array());
    const Shape dims = rank() == 1 ? Shape{count_of(own)} : trimmed(own, rank());
    if (dims.size() != rank())
      refuse("the array has {} dimensions, and {} subscripts were given", dims.size(), rank());
    x_ = with_dims(request[0].array(), dims);
    for (size_t d = 0; d < rank(); ++d)
      ranges_.push_back(is_array(d) ? gpulib_range{} : range(d, dims[d]));
  }

  Result read() const {
    if (array_count() > 0) return gather(x_, indices(), GPULIB_INDEX_CLIP);
    const Handle part = slice(x_, ranges_);
    return is_point() ? on_host(with_dims(part, {})) : copy_of(part);
  }

  void write(const Operand& given) {
    const Handle values = convert(given.array(), type_of(x_));
    const auto shaped_as = [&](const Shape& dims) {
      if (!given.is_number() && count_of(values) != count_of(dims))
        refuse("{} values were given for {} elements", count_of(values), count_of(dims));
      return with_dims(values, given.is_number() ? Shape() : dims);
    };
    if (array_count() > 0) {
      const std::vector<Handle> places = indices();
      return scatter(x_, places, GPULIB_INDEX_CLIP,
                     shaped_as(dims_of(gather(x_, places, GPULIB_INDEX_CLIP))));
    }
    // An array given for one element is inserted from there on.
    if (is_point()) {
      const Shape block = rank() == 1 ? Shape{count_of(values)} : trimmed(dims_of(values), rank());
      for (size_t d = 0; d < rank(); ++d) ranges_[d].count = block[d];
    }
    const Handle part = slice(x_, ranges_);
    assign(part, shaped_as(dims_of(part)));
  }

 private:
  size_t rank() const { return subscripts_.size(); }
  bool is_array(size_t d) const { return is_range_[d] == 0 && !subscripts_[d].is_number(); }
  bool is_point() const { return std::ranges::all_of(subscripts_, &Operand::is_number); }
  size_t array_count() const {
    size_t count = 0;
    for (size_t d = 0; d < rank(); ++d) count += is_array(d);
    return count;
  }

  gpulib_range range(size_t d, int64_t extent) const {
    const Shape given = subscripts_[d].integers();
    const auto place = [&](int64_t index) {
      if (index < -extent || index >= extent)
        refuse("subscript {} is out of range for a dimension of {}", index, extent);
      return index < 0 ? index + extent : index;
    };
    if (is_range_[d] == 0) return {place(given[0]), 1, 1};
    const int64_t first = place(given.at(0)), last = place(given.at(1)), step = given.at(2);
    if (step == 0 || (step > 0 ? last < first : last > first))
      refuse("the range {} is empty", joined(given, ":"));
    return {first, (last - first) / step + 1, step};
  }

  /// Arrays alone pair up. Otherwise each subscript gives a dimension of the result.
  std::vector<Handle> indices() const {
    std::vector<Handle> all;
    for (size_t d = 0; d < rank(); ++d) {
      const Handle places = is_array(d) ? index_array(subscripts_[d]) : counting(ranges_[d]);
      all.push_back(array_count() < rank() ? along(places, d, rank())
                                           : with_dims(places, dims_of(d == 0 ? places : all[0])));
    }
    return all;
  }

  Shape is_range_;
  std::span<const Operand> subscripts_;
  Handle x_;
  std::vector<gpulib_range> ranges_;
};

Result subscript(const Request& request) {
  request.require_count(2, 2);
  if (!request.keyword(0).is_set())
    return take(request[1].array(), index_array(request[0]), GPULIB_INDEX_CLIP);
  const gpulib_array target = request.output.array();
  std::vector<Handle> places;
  places.push_back(flat(index_array(request[0])));
  scatter(flat(target), places, GPULIB_INDEX_CLIP,
          flat(convert(request[1].array(), type_of(target))));
  return {};
}

/// A view of `x` by gpuSubArr's one or two indices.
Handle region(gpulib_array x, const Operand& first, const Operand& second) {
  const Handle whole = second.is_given() ? with_rank(x, 2) : flat(x);
  const Shape dims = dims_of(whole);
  std::vector<gpulib_range> ranges;
  for (size_t d = 0; d < dims.size(); ++d) {
    const Shape bounds = d > 1 ? Shape{-1} : (d == 0 ? first : second).integers();
    if (bounds.size() > 2) refuse("an index is one number or two, not {}", bounds.size());
    const int64_t low = bounds[0] == -1 ? 0 : bounds[0],
                  high = bounds.back() == -1 ? dims[d] - 1 : bounds.back();
    if (low < 0 || low > high || high >= dims[d])
      refuse("[{}] does not fit a dimension of {}", joined(bounds, ", "), dims[d]);
    ranges.push_back({low, high - low + 1, 1});
  }
  return slice(whole, ranges);
}

Result subarr(const Request& request) {
  const Handle source = region(request[0].array(), request[1], request[2]);
  if (request.output.handle() == 0) return copy_of(source);
  check(gpulib_subarr(source, nullptr, region(request.output.array(), request[3], request[4]),
                      nullptr, GPULIB_ROW_MAJOR));
  return {};
}

}  // namespace

void add_subscripts(Operations& operations) {
  operations["read"] = [](const Request& request) { return Selection(request).read(); };
  operations["write"] = [](const Request& request) {
    Selection(request).write(request.keyword(0));
    return Result();
  };
  operations["subscript"] = subscript;
  operations["subarr"] = subarr;
}

}  // namespace gpulib::idl
