// Streams, events and waiting. Waits leave the device unlocked, so that other threads carry on.
#include <boost/container/flat_set.hpp>

#include "api/c/call.hpp"

using namespace gpulib;
using namespace gpulib::api;

namespace {

using EventPtr = std::unique_ptr<Event>;

Held<EventPtr> find_event(gpulib_event event) { return hold<EventPtr>(HandleKind::event, event); }

void wait_for_device(Context& context) {
  std::unique_lock lock(context.mutex);
  const std::vector<StreamPtr> streams = context.streams();
  lock.unlock();
  const std::unique_ptr<decltype(lock), void (*)(decltype(lock)*)> relock(
      &lock, [](auto* held) { held->lock(); });
  for (const StreamPtr& stream : streams) context.device().synchronize(stream.get());
}

}  // namespace

gpulib_status gpulib_evaluate(gpulib_array array) {
  return entry([&](Call& call) { call.array(array).storage->memory(); });
}

gpulib_status gpulib_synchronize(gpulib_device device, const gpulib_array* arrays, int32_t count) {
  return entry([&] {
    boost::container::small_flat_set<Context*, 2> contexts;
    if (count == 0) {
      Call call;
      Context& context = call.device(device);
      context.finish_pending([](PendingWork&) { return true; });
      contexts.insert(&context);
    }
    for (const gpulib_array handle : items(arrays, count, "arrays")) {
      Call call;
      const Array& array = call.array(handle);
      array.storage->memory();
      contexts.insert(&array.context());
    }
    for (Context* context : contexts) wait_for_device(*context);
  });
}

gpulib_status gpulib_create_stream(gpulib_device device, gpulib_stream* stream) {
  return entry([&](Call& call) {
    Context& context = call.device(device);
    required(stream, "stream");
    *stream = add_handle(context, HandleKind::stream,
                         make_guarded<StreamPtr>(context, context.create_stream()));
  });
}

gpulib_status gpulib_record_event(gpulib_device device, gpulib_stream stream, gpulib_event* event) {
  return entry([&](Call& call) {
    Context& context = stream == 0 ? call.device(device) : context_of(HandleKind::stream, stream);
    const StreamPtr queue = call.stream(stream);
    required(event, "event");
    *event =
        add_handle(context, HandleKind::event,
                   make_guarded<EventPtr>(context, context.device().record_event(queue.get())));
  });
}

gpulib_status gpulib_await_event(gpulib_stream stream, gpulib_event event) {
  return entry([&](Call& call) {
    const auto awaited = find_event(event);
    call.use(*awaited.context).device().await_event(call.stream(stream).get(), **awaited);
  });
}

gpulib_status gpulib_wait(gpulib_handle stream_or_event) {
  return entry([&] {
    if (stream_or_event == 0) return find_device(0).device().synchronize(nullptr);
    if (kind_of(stream_or_event) == HandleKind::event)
      return void((*find_event(stream_or_event))->poll(true));
    const auto stream = hold<StreamPtr>(HandleKind::stream, stream_or_event);
    stream.context->device().synchronize(stream->get());
  });
}

gpulib_status gpulib_query_event(gpulib_event event, int32_t* reached) {
  return entry([&] { required(reached, "reached") = (*find_event(event))->poll(false); });
}

gpulib_status gpulib_elapsed(gpulib_event start, gpulib_event end, double* milliseconds) {
  return entry([&](Call& call) {
    const auto first = find_event(start), last = find_event(end);
    (*first)->poll(true);
    (*last)->poll(true);
    call.use(*first.context);
    call.use(*last.context);
    required(milliseconds, "milliseconds") = (*last)->milliseconds_since(**first);
  });
}
