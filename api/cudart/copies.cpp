// Copies and fills, each as a box of bytes in three dimensions.
#include <algorithm>
#include <cstring>

#include "api/cudart/memory.hpp"

namespace gpulib::cudart {
namespace {

struct Box {
  Box(const cudaPitchedPtr& memory, const cudaPos& corner, const cudaExtent& size)
      : extent(size), pitch(memory.pitch), slice(memory.pitch * memory.ysize) {
    require(memory.ptr != nullptr);
    require(size.height * size.depth == 1 || size.width <= pitch, cudaErrorInvalidPitchValue);
    require(size.depth == 1 || corner.y + size.height <= memory.ysize);
    start = static_cast<char*>(memory.ptr) + corner.z * slice + corner.y * pitch + corner.x;
    using Wide = unsigned __int128;
    const Wide bytes = Wide{size.depth - 1} * slice + Wide{size.height - 1} * pitch + size.width;
    require(bytes < INT64_MAX);
    span = bytes;
  }

  char* row(size_t index) const {
    return start + index / extent.height * slice + index % extent.height * pitch;
  }
  size_t rows() const { return extent.height * extent.depth; }
  bool is_packed() const { return span == rows() * extent.width; }
  /// The same extent, without gaps, at another place.
  Box packed_at(char* place) const {
    return {{place, extent.width, extent.width, extent.height}, {}, extent};
  }
  /// Memory that the runtime does not know is the host's, unless the caller says otherwise.
  bool is_on_device(bool is_claimed) const {
    const Allocation* allocation = find_allocation(start, span);
    require(allocation || !is_claimed);
    return allocation && !allocation->is_on_host();
  }
  Handle array(gpulib_dtype dtype = GPULIB_UINT8, size_t element = 1) const {
    const auto items = [](size_t a, size_t b, size_t c) {
      return std::array{static_cast<int64_t>(a), static_cast<int64_t>(b), static_cast<int64_t>(c)};
    };
    return make(
        gpulib_wrap, 0, start, dtype, 3,
        items(extent.depth, extent.height, extent.width / element).data(),
        items(extent.depth == 1 ? 0 : slice / element, extent.height == 1 ? 0 : pitch / element, 1)
            .data(),
        0, nullptr, nullptr);
  }

  cudaExtent extent;
  size_t pitch, slice, span = 0;
  char* start = nullptr;
};

bool is_empty(const cudaExtent& extent) {
  return extent.width == 0 || extent.height == 0 || extent.depth == 0;
}

void copy_on_host(const Box& to, const Box& from) {
  for (size_t i = 0; i < to.rows(); ++i) std::memmove(to.row(i), from.row(i), to.extent.width);
}

void copy(const Box& to, const Box& from, cudaMemcpyKind kind) {
  const bool to_device = to.is_on_device(kind == cudaMemcpyHostToDevice ||
                                         kind == cudaMemcpyDeviceToDevice),
             from_device = from.is_on_device(kind == cudaMemcpyDeviceToHost ||
                                             kind == cudaMemcpyDeviceToDevice);
  if (to_device && from_device) {
    const Handle source = from.array();
    const gpulib_value value = client::value(source);
    return check(gpulib_assign(to.array(), &value));
  }
  if (!to_device && !from_device) return wait_for_device(), copy_on_host(to, from);
  const Box& host = to_device ? from : to;
  const auto bytes = static_cast<int64_t>(host.rows() * host.extent.width);
  std::vector<char> staging(host.is_packed() ? 0 : bytes);
  const Box packed = staging.empty() ? host : host.packed_at(staging.data());
  if (!staging.empty() && to_device) wait_for_device(), copy_on_host(packed, from);
  check(to_device ? gpulib_put_async(to.array(), packed.start, bytes, 0)
                  : gpulib_get(from.array(), packed.start, bytes, GPULIB_ROW_MAJOR));
  wait_for_device();
  if (!staging.empty() && from_device) copy_on_host(to, packed);
}

cudaPitchedPtr rows_at(const void* start, size_t pitch, size_t height) {
  return {const_cast<void*>(start), pitch, pitch, height};
}

Work fill_work(const cudaPitchedPtr& memory, const cudaExtent& extent, unsigned value,
               unsigned element = 1) {
  require(element == 1 || element == 2 || element == 4);
  if (is_empty(extent)) return [] {};
  return [=, box = Box(memory, {}, extent)] {
    box.is_on_device(true);
    const gpulib_value number = client::value(value & (UINT32_MAX >> (32 - 8 * element)));
    check(gpulib_assign(box.array(GPULIB_UINT8 + element / 2, element), &number));
  };
}

cudaError_t queue(cudaStream_t stream, const std::function<Work()>& make_work) {
  return entry([&] { submit(stream, make_work()); });
}

}  // namespace

Work copy_work(const cudaMemcpy3DParms& wanted) {
  require(wanted.kind >= 0 && wanted.kind <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
  if (wanted.srcArray || wanted.dstArray)
    refuse(cudaErrorNotSupported, "copies to and from CUDA arrays are not supported");
  if (is_empty(wanted.extent)) return [] {};
  return [to = Box(wanted.dstPtr, wanted.dstPos, wanted.extent),
          from = Box(wanted.srcPtr, wanted.srcPos, wanted.extent),
          kind = wanted.kind] { copy(to, from, kind); };
}

Work copy_work(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return copy_work({.srcPtr = rows_at(from, bytes, 1),
                    .dstPtr = rows_at(to, bytes, 1),
                    .extent = {bytes, 1, 1},
                    .kind = kind});
}

Work fill_work(const cudaMemsetParams& fill) {
  return fill_work(rows_at(fill.dst, fill.pitch, fill.height),
                   {fill.width * fill.elementSize, fill.height, 1}, fill.value, fill.elementSize);
}

}  // namespace gpulib::cudart

using namespace gpulib::cudart;

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return queue(stream, [&] { return copy_work(to, from, bytes, kind); });
}
cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms* copy, cudaStream_t stream) {
  return queue(stream, [&] { return copy_work(required(copy)); });
}
cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                              size_t width, size_t height, cudaMemcpyKind kind,
                              cudaStream_t stream) {
  const cudaMemcpy3DParms copy = {.srcPtr = rows_at(from, from_pitch, height),
                                  .dstPtr = rows_at(to, to_pitch, height),
                                  .extent = {width, height, 1},
                                  .kind = kind};
  return cudaMemcpy3DAsync(&copy, stream);
}
cudaError_t cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device,
                                size_t bytes, cudaStream_t stream) {
  return queue(stream, [&] {
    require_device(to_device);
    require_device(from_device);
    return copy_work(to, from, bytes, cudaMemcpyDeviceToDevice);
  });
}
cudaError_t cudaMemcpy3DPeerAsync(const cudaMemcpy3DPeerParms* copy, cudaStream_t stream) {
  return queue(stream, [&] {
    require_device(required(copy).dstDevice);
    require_device(copy->srcDevice);
    return copy_work({copy->srcArray, copy->srcPos, copy->srcPtr, copy->dstArray, copy->dstPos,
                      copy->dstPtr, copy->extent, cudaMemcpyDeviceToDevice});
  });
}
cudaError_t cudaMemcpyBatchAsync(void* const* to, const void* const* from, const size_t* sizes,
                                 size_t count, cudaMemcpyAttributes*, size_t*, size_t,
                                 cudaStream_t stream) {
  return entry([&] {
    require(to && from && sizes);
    for (size_t i = 0; i < count; ++i)
      submit(stream, copy_work(to[i], from[i], sizes[i], cudaMemcpyDefault));
  });
}
cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes,
                                    size_t offset, cudaMemcpyKind kind, cudaStream_t stream) {
  return queue(stream, [&] {
    require(kind != cudaMemcpyDeviceToHost && kind != cudaMemcpyHostToHost,
            cudaErrorInvalidMemcpyDirection);
    return copy_work(symbol_address(symbol, offset, bytes), from, bytes, kind);
  });
}
cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t bytes, size_t offset,
                                      cudaMemcpyKind kind, cudaStream_t stream) {
  return queue(stream, [&] {
    require(kind != cudaMemcpyHostToDevice && kind != cudaMemcpyHostToHost,
            cudaErrorInvalidMemcpyDirection);
    return copy_work(to, symbol_address(symbol, offset, bytes), bytes, kind);
  });
}
cudaError_t cudaMemset3DAsync(cudaPitchedPtr memory, int value, cudaExtent extent,
                              cudaStream_t stream) {
  return queue(stream, [&] { return fill_work(memory, extent, value); });
}
cudaError_t cudaMemset2DAsync(void* start, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream) {
  return cudaMemset3DAsync(rows_at(start, pitch, height), value, {width, height, 1}, stream);
}
cudaError_t cudaMemsetAsync(void* start, int value, size_t bytes, cudaStream_t stream) {
  return cudaMemset2DAsync(start, bytes, value, bytes, 1, stream);
}

// A copy or a fill has finished when it returns, so the blocking forms are the same.
cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return cudaMemcpyAsync(to, from, bytes, kind, cudaStreamLegacy);
}
cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                         size_t width, size_t height, cudaMemcpyKind kind) {
  return cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, kind, cudaStreamLegacy);
}
cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms* copy) {
  return cudaMemcpy3DAsync(copy, cudaStreamLegacy);
}
cudaError_t cudaMemcpyPeer(void* to, int to_device, const void* from, int from_device,
                           size_t bytes) {
  return cudaMemcpyPeerAsync(to, to_device, from, from_device, bytes, cudaStreamLegacy);
}
cudaError_t cudaMemcpy3DPeer(const cudaMemcpy3DPeerParms* copy) {
  return cudaMemcpy3DPeerAsync(copy, cudaStreamLegacy);
}
cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset,
                               cudaMemcpyKind kind) {
  return cudaMemcpyToSymbolAsync(symbol, from, bytes, offset, kind, cudaStreamLegacy);
}
cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset,
                                 cudaMemcpyKind kind) {
  return cudaMemcpyFromSymbolAsync(to, symbol, bytes, offset, kind, cudaStreamLegacy);
}
cudaError_t cudaMemset(void* start, int value, size_t bytes) {
  return cudaMemsetAsync(start, value, bytes, cudaStreamLegacy);
}
cudaError_t cudaMemset2D(void* start, size_t pitch, int value, size_t width, size_t height) {
  return cudaMemset2DAsync(start, pitch, value, width, height, cudaStreamLegacy);
}
cudaError_t cudaMemset3D(cudaPitchedPtr memory, int value, cudaExtent extent) {
  return cudaMemset3DAsync(memory, value, extent, cudaStreamLegacy);
}
