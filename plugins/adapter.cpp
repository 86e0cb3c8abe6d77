#include "plugins/adapter.hpp"

#include "core/base/diagnostics.hpp"

namespace gpulib {
namespace {

Backend* backend = nullptr;

template <typename T>
T& as(void* object) {
  return *static_cast<T*>(object);
}

Stream* as_stream(void* stream) { return static_cast<Stream*>(stream); }

template <typename T>
void destroy(void* object) {
  delete static_cast<T*>(object);
}

template <typename Job>
gpulib_status run(void* device, const Job* job) {
  bool supported = true;
  const gpulib_status status = to_status([&] { supported = as<Device>(device).run(*job); });
  return supported ? status : GPULIB_ERROR_UNSUPPORTED;
}

void add_memory_slots(gpulib_plugin& table) {
  table.create_buffer = [](void* device, int32_t kind, int64_t bytes, void** buffer,
                           Address* address) {
    return to_status([&] {
      auto created = as<Device>(device).create_buffer(kind, bytes, *address);
      *address = created->address();
      *buffer = created.release();
    });
  };
  table.destroy_buffer = destroy<Buffer>;
  table.upload = [](void* device, Address to, const void* from, int64_t bytes, void* stream,
                    int32_t wait) {
    return to_status([&] { as<Device>(device).upload(to, from, bytes, as_stream(stream), wait); });
  };
  table.download = [](void* device, void* to, Address from, int64_t bytes, void* stream,
                      int32_t wait) {
    return to_status(
        [&] { as<Device>(device).download(to, from, bytes, as_stream(stream), wait); });
  };
  table.copy = [](void* device, Address to, Address from, int64_t bytes, void* stream) {
    return to_status([&] { as<Device>(device).copy(to, from, bytes, as_stream(stream)); });
  };
  table.memory_usage = [](void* device, gpulib_memory_usage* usage) {
    return to_status([&] { *usage = as<Device>(device).memory_usage(); });
  };
  table.trim = [](void* device) { return to_status([&] { as<Device>(device).trim(); }); };
}

void add_module_slots(gpulib_plugin& table) {
  table.load_module = [](void* device, int32_t format, const void* image, int64_t bytes,
                         const char* origin, void** module) {
    return to_status([&] {
      const std::string_view view(static_cast<const char*>(image), bytes);
      *module = as<Device>(device).load_module(format, view, origin).release();
    });
  };
  table.destroy_module = destroy<Module>;
  table.describe_kernel = [](void* module, int32_t index, gpulib_kernel_description* kernel) {
    return to_status([&] { *kernel = as<Module>(module).describe_kernel(index); });
  };
  table.find_variable = [](void* module, const char* name, Address* address, int64_t* bytes) {
    return to_status([&] {
      const Variable variable = as<Module>(module).find_variable(name);
      *address = variable.address;
      *bytes = variable.bytes;
    });
  };
  table.load_function = [](void* module, const char* name, void** function,
                           gpulib_function_properties* properties) {
    return to_status([&] {
      auto loaded = as<Module>(module).load_function(name);
      *properties = loaded->properties();
      *function = loaded.release();
    });
  };
  table.destroy_function = destroy<Function>;
  table.launch = [](void* function, const gpulib_launch* launch, void* const* arguments,
                    void* stream) {
    return to_status([&] { as<Function>(function).launch(*launch, arguments, as_stream(stream)); });
  };
  table.cancel = [](void* device) { as<Device>(device).cancel(); };
}

void add_stream_slots(gpulib_plugin& table) {
  table.create_stream = [](void* device, void** stream) {
    return to_status([&] { *stream = as<Device>(device).create_stream().release(); });
  };
  table.destroy_stream = destroy<Stream>;
  table.synchronize = [](void* device, void* stream) {
    return to_status([&] { as<Device>(device).synchronize(as_stream(stream)); });
  };
  table.record_event = [](void* device, void* stream, void** event) {
    return to_status(
        [&] { *event = as<Device>(device).record_event(as_stream(stream)).release(); });
  };
  table.destroy_event = destroy<Event>;
  table.await_event = [](void* device, void* stream, void* event) {
    return to_status([&] { as<Device>(device).await_event(as_stream(stream), as<Event>(event)); });
  };
  table.poll_event = [](void* event, int32_t wait, int32_t* done) {
    return to_status([&] { *done = as<Event>(event).poll(wait); });
  };
  table.elapsed = [](void* start, void* end, double* milliseconds) {
    return to_status([&] { *milliseconds = as<Event>(end).milliseconds_since(as<Event>(start)); });
  };
}

}  // namespace

const gpulib_plugin* export_backend(std::unique_ptr<Backend> (*make_backend)(),
                                    const gpulib_services& services) noexcept {
  forward_counts(services.count);
  if (to_status([&] { backend = make_backend().release(); }) != GPULIB_OK) return nullptr;

  static gpulib_plugin table{};
  table.version = GPULIB_PLUGIN_VERSION;
  table.size = sizeof table;
  table.module_formats = backend->module_formats();
  table.last_error = last_error;
  table.count_devices = [](int32_t* devices) {
    return to_status([&] { *devices = backend->count_devices(); });
  };
  table.open_device = [](int32_t index, void** device, gpulib_device_properties* properties) {
    return to_status([&] {
      auto opened = backend->open_device(index);
      *properties = opened->properties();
      *device = opened.release();
    });
  };
  table.run_program = run<gpulib_program_run>;
  table.multiply = run<gpulib_product>;
  table.transform = run<gpulib_transform>;
  table.scan = run<gpulib_scan>;
  table.sort = run<gpulib_sorting>;
  table.compact = run<gpulib_compaction>;
  table.features = [](void* device) { return as<Device>(device).features(); };
  add_memory_slots(table);
  add_module_slots(table);
  add_stream_slots(table);
  return &table;
}

}  // namespace gpulib
