// Streams, their capture into graphs, events and host functions.
#include <algorithm>
#include <map>

#include "api/cudart/graphs.hpp"

namespace gpulib::cudart {
namespace {

constexpr int least_priority = 0, greatest_priority = -5;

struct Stream {
  unsigned flags = 0;
  int priority = 0;
  cudaGraph_t capture = nullptr;
  bool began_capture = false;
  std::map<cudaStreamAttrID, cudaStreamAttrValue> attributes;
};

struct Event {
  unsigned flags = 0;
  Handle mark;                    ///< empty until it is recorded
  cudaGraph_t capture = nullptr;  ///< of the stream that it was recorded in
};

using Streams = Table<cudaStream_t, Stream>;
using Events = Table<cudaEvent_t, Event>;

// Per-thread functions are aliases, so 0 is taken as this thread's stream, which differs from the
// legacy one only in that it can capture.
Stream& find(cudaStream_t stream) {
  thread_local Stream own;
  if (!stream || stream == cudaStreamPerThread) return own;
  return stream == cudaStreamLegacy ? lasting<Stream>() : lasting<Streams>()[stream];
}
Event& find(cudaEvent_t event) { return lasting<Events>()[event]; }

void wait_for(cudaStream_t stream) {
  require(!is_capturing(stream), cudaErrorStreamCaptureUnsupported);
  wait_for_device();
}

void require_reached(gpulib_event mark) {
  require(mark == 0 || query<int32_t>(gpulib_query_event, mark), cudaErrorNotReady);
}

}  // namespace

bool is_capturing(cudaStream_t stream) { return find(stream).capture != nullptr; }

void submit(cudaStream_t stream, Work work) {
  is_capturing(stream) ? append_node(find(stream).capture, std::move(work)) : work();
}

Work host_work(std::function<void()> function) {
  return [function = std::move(function)] {
    wait_for_device();
    // It may wait for another thread, which may be about to call the runtime.
    runtime_mutex().unlock();
    const std::unique_ptr<std::mutex, void (*)(std::mutex*)> relock(
        &runtime_mutex(), [](std::mutex* mutex) { mutex->lock(); });
    function();
  };
}

void forget_streams() {
  lasting<Streams>().all().clear();
  lasting<Events>().all().clear();
}

}  // namespace gpulib::cudart

using namespace gpulib::cudart;

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority) {
  return entry([&] {
    require(flags <= cudaStreamNonBlocking);
    required(stream) =
        lasting<Streams>().add({flags, std::clamp(priority, greatest_priority, least_priority)});
  });
}
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return cudaStreamCreateWithPriority(stream, flags, 0);
}
cudaError_t cudaStreamCreate(cudaStream_t* stream) { return cudaStreamCreateWithFlags(stream, 0); }
cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return entry([&] { lasting<Streams>().remove(stream); });
}
cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return entry([&] {
    if (least) *least = least_priority;
    if (greatest) *greatest = greatest_priority;
  });
}
cudaError_t cudaStreamGetPriority(cudaStream_t stream, int* priority) {
  return entry([&] { required(priority) = find(stream).priority; });
}
cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned* flags) {
  return entry([&] { required(flags) = find(stream).flags; });
}
cudaError_t cudaStreamGetDevice(cudaStream_t stream, int* ordinal) {
  return entry([&] {
    find(stream);
    required(ordinal) = 0;
  });
}
cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long* id) {
  return entry([&] {
    find(stream);
    required(id) = reinterpret_cast<uintptr_t>(stream);
  });
}
cudaError_t cudaStreamSetAttribute(cudaStream_t stream, cudaStreamAttrID which,
                                   const cudaStreamAttrValue* value) {
  return entry([&] { find(stream).attributes[which] = required(value); });
}
cudaError_t cudaStreamGetAttribute(cudaStream_t stream, cudaStreamAttrID which,
                                   cudaStreamAttrValue* value) {
  return entry([&] { required(value) = find(stream).attributes[which]; });
}
cudaError_t cudaStreamCopyAttributes(cudaStream_t to, cudaStream_t from) {
  return entry([&] { find(to).attributes = find(from).attributes; });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return entry([&] { wait_for(stream); });
}
cudaError_t cudaStreamQuery(cudaStream_t stream) { return cudaStreamSynchronize(stream); }

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  return entry([&] {
    require(function != nullptr);
    submit(stream, host_work([=] { function(data); }));
  });
}
cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* data,
                                  unsigned flags) {
  return entry([&] {
    require(callback && flags == 0);
    wait_for(stream);
    host_work([=] { callback(stream, cudaSuccess, data); })();
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
  return entry([&] {
    require(stream != cudaStreamLegacy, cudaErrorStreamCaptureUnsupported);
    require(!is_capturing(stream), cudaErrorIllegalState);
    find(stream).capture = create_graph();
    find(stream).began_capture = true;
  });
}
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* result) {
  return entry([&] {
    require(is_capturing(stream), cudaErrorIllegalState);
    require(find(stream).began_capture, cudaErrorStreamCaptureUnmatched);
    const cudaGraph_t graph = required(result) = find(stream).capture;
    const auto leave = [&](auto& member) {
      if (member.capture == graph) member.capture = nullptr;
    };
    find(stream).began_capture = false;
    leave(find(cudaStreamPerThread));
    for (auto& [handle, other] : lasting<Streams>().all()) leave(other);
    for (auto& [handle, event] : lasting<Events>().all()) leave(event);
  });
}
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return entry([&] {
    required(status) =
        is_capturing(stream) ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  });
}
cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  thread_local cudaStreamCaptureMode current = cudaStreamCaptureModeGlobal;
  return entry([&] { std::swap(required(mode), current); });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return entry([&] { required(event) = lasting<Events>().add({flags}); });
}
cudaError_t cudaEventCreate(cudaEvent_t* event) { return cudaEventCreateWithFlags(event, 0); }
cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return entry([&] { lasting<Events>().remove(event); });
}
cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return entry([&] {
    const bool is_external = flags & cudaEventRecordExternal;
    find(event).capture = is_external ? nullptr : find(stream).capture;
    if (!find(event).capture)
      submit(stream, [event] { find(event).mark = make(gpulib_record_event, 0, 0); });
  });
}
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return cudaEventRecordWithFlags(event, stream, 0);
}
// The event's work is already ahead of the stream's. All that is left is to join its capture.
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  return entry([&] {
    Stream& waiting = find(stream);
    if (find(event).capture) waiting.capture = find(event).capture;
  });
}
cudaError_t cudaEventQuery(cudaEvent_t event) {
  return entry([&] { require_reached(find(event).mark); });
}
cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return entry([&] {
    if (find(event).mark != 0) check(gpulib_wait(find(event).mark));
  });
}
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return entry([&] {
    for (const cudaEvent_t event : {start, end}) {
      require(find(event).mark != 0 && !(find(event).flags & cudaEventDisableTiming),
              cudaErrorInvalidResourceHandle);
      require_reached(find(event).mark);
    }
    required(milliseconds) =
        static_cast<float>(query<double>(gpulib_elapsed, find(start).mark, find(end).mark));
  });
}
