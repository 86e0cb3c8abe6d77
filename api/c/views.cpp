// Views, assignment and rearrangement.
#include "core/ops/views.hpp"

#include "api/c/call.hpp"
#include "core/ops/creation.hpp"
#include "core/ops/indexing.hpp"
#include "core/ops/sorting.hpp"

using namespace gpulib;
using namespace gpulib::api;

namespace {

Array bounded(const Array& x, const int64_t* bounds) {
  return bounds ? region(x, {bounds, 2 * x.shape().size()}) : x;
}

}  // namespace

gpulib_status gpulib_slice(gpulib_array x, const gpulib_range* ranges, int32_t count,
                           gpulib_array* view) {
  return entry([&](Call& call) {
    Array part = call.array(x);
    if (count != part.rank())
      fail(GPULIB_ERROR_INDEX, "{} ranges were given for shape {}", count, describe(part.shape()));
    int axis = 0;
    for (const gpulib_range& range : items(ranges, count, "ranges"))
      narrow(part.layout, axis++, range);
    call.publish(std::move(part), view);
  });
}

gpulib_status gpulib_view(gpulib_array x, int64_t offset, int64_t count, gpulib_order order,
                          gpulib_array* view) {
  return entry([&](Call& call) {
    const Array ordered = in_order(call.array(x), order);
    if (!ordered.layout.reshaped({ordered.size()}))
      fail(GPULIB_ERROR_VALUE, "the array is not packed in that order");
    call.publish(slice(flatten(ordered), 0, offset, count), view);
  });
}

gpulib_status gpulib_transpose(gpulib_array x, const int64_t* axes, int32_t count,
                               gpulib_array* view) {
  return entry([&](Call& call) {
    const Array& array = call.array(x);
    call.publish(axes ? transpose(array, dims(axes, count, "axes")) : reverse_axes(array), view);
  });
}

gpulib_status gpulib_reshape(gpulib_array x, int32_t rank, const int64_t* shape, gpulib_order order,
                             int32_t may_copy, gpulib_array* view) {
  return entry([&](Call& call) {
    const Array& array = call.array(x);
    Dims extents = dims(shape, rank, "shape");
    if (order == GPULIB_COLUMN_MAJOR) std::ranges::reverse(extents);
    Array reshaped = in_order(reshape(in_order(array, order), extents), order);
    if (!may_copy && reshaped.storage != array.storage) {
      fail(GPULIB_ERROR_VALUE, "this view of shape {} cannot become {} without a copy",
           describe(array.shape()), describe(reshaped.shape()));
    }
    call.publish(std::move(reshaped), view);
  });
}

gpulib_status gpulib_broadcast(gpulib_array x, int32_t rank, const int64_t* shape,
                               gpulib_array* view) {
  return entry(
      [&](Call& call) { call.publish(broadcast_to(call.array(x), shape_of(shape, rank)), view); });
}

gpulib_status gpulib_assign(gpulib_array target, const gpulib_value* source) {
  return entry([&](Call& call) {
    const Array& array = call.array(target);
    assign(array, call.array_or_number(source, array.dtype()));
  });
}

gpulib_status gpulib_subarr(gpulib_array source, const int64_t* source_bounds, gpulib_array target,
                            const int64_t* target_bounds, gpulib_order order) {
  return entry([&](Call& call) {
    const Array from = bounded(call.array(source), source_bounds);
    assign_flat(bounded(call.array(target), target_bounds), from, order);
  });
}

gpulib_status gpulib_shift(gpulib_array x, const int64_t* shifts, int32_t count,
                           gpulib_array* result) {
  return produce(result,
                 [&](Call& call) { return shift(call.array(x), dims(shifts, count, "shifts")); });
}

gpulib_status gpulib_concatenate(const gpulib_array* arrays, int32_t count, int64_t axis,
                                 gpulib_array* result) {
  return produce(result, [&](Call& call) { return concatenate(call.arrays(arrays, count), axis); });
}

gpulib_status gpulib_repeat(gpulib_array x, gpulib_array counts, int64_t axis,
                            gpulib_array* result) {
  return produce(result,
                 [&](Call& call) { return repeat(call.array(x), call.array(counts), axis); });
}

gpulib_status gpulib_band(gpulib_array x, int64_t lowest, int64_t highest, gpulib_array* result) {
  return produce(result, [&](Call& call) { return band(call.array(x), lowest, highest); });
}

gpulib_status gpulib_gather(gpulib_array x, int64_t axis, const gpulib_array* indices,
                            int32_t count, gpulib_index_mode mode, gpulib_array* result) {
  return produce(result, [&](Call& call) {
    return gather(call.array(x), axis, call.arrays(indices, count), mode);
  });
}

gpulib_status gpulib_scatter(gpulib_array x, int64_t axis, const gpulib_array* indices,
                             int32_t count, gpulib_index_mode mode, const gpulib_value* values) {
  return entry([&](Call& call) {
    const Array& target = call.array(x);
    scatter(target, axis, call.arrays(indices, count), mode,
            call.array_or_number(values, target.dtype()));
  });
}

gpulib_status gpulib_where(gpulib_array x, gpulib_order order, gpulib_array* result) {
  return produce(result, [&](Call& call) { return nonzero(in_order(call.array(x), order)); });
}
