// The library, its backends and devices, and their memory.
#include "api/c/call.hpp"
#include "core/base/diagnostics.hpp"
#include "core/runtime/registry.hpp"

using namespace gpulib;
using namespace gpulib::api;

namespace {

class PinnedMemory {
 public:
  PinnedMemory(Context& context, int64_t bytes) : context_(context) {
    try {
      buffer_ = context.device().create_buffer(GPULIB_MEMORY_PINNED, bytes, 0);
    } catch (const Error& error) {
      if (error.status() != GPULIB_ERROR_UNSUPPORTED) throw;
      ordinary_ = std::make_unique_for_overwrite<std::byte[]>(bytes);
    }
  }
  ~PinnedMemory() {
    to_status([&] { context_.wait_for_streams(); });
  }
  void* data() const { return buffer_ ? pointer_to(buffer_->address()) : ordinary_.get(); }

 private:
  Context& context_;
  std::unique_ptr<Buffer> buffer_;
  std::unique_ptr<std::byte[]> ordinary_;
};

}  // namespace

const char* gpulib_last_error() { return last_error(); }

gpulib_status gpulib_version(const char** version) {
  return entry([&] { required(version, "version") = GPULIB_VERSION; });
}

gpulib_status gpulib_get_counter(gpulib_counter counter, int64_t* value) {
  return entry([&] { required(value, "value") = counter_value(counter); });
}

gpulib_status gpulib_free(gpulib_handle handle) {
  return handle == 0 ? GPULIB_OK : to_status([&] { Call().free(handle); });
}

gpulib_status gpulib_set_wait_hook(void (*hook)()) {
  set_wait_hook(hook);
  return GPULIB_OK;
}

gpulib_status gpulib_init(const char* backend) {
  return entry([&] { set_default_context(open_context(backend ? backend : "")); });
}

gpulib_status gpulib_init_mode(int32_t mode, int32_t index) {
  return entry([&] {
    if (mode < GPULIB_MODE_EMULATOR || mode > GPULIB_MODE_GPU) {
      fail(GPULIB_ERROR_BACKEND,
           "{} is not a mode; the modes are 1 (GPU), -1 (emulator) and 0 (host)", mode);
    }
    set_default_context(open_context(text("{}:{}", mode, index)));
  });
}

gpulib_status gpulib_get_mode(int32_t* mode) {
  return entry([&] { required(mode, "mode") = default_context().properties().mode; });
}

gpulib_status gpulib_open_device(const char* backend, gpulib_device* device) {
  return entry(
      [&] { required(device, "device") = device_handle(open_context(backend ? backend : "")); });
}

gpulib_status gpulib_get_device_info(gpulib_device device, gpulib_device_info* info) {
  return entry([&] {
    Context& context = find_device(device);
    required(info, "info") = {device_handle(context), context.name().c_str(),
                              context.backend_name().c_str(), context.index(),
                              context.properties()};
  });
}

gpulib_status gpulib_count_backends(int32_t* count) {
  return entry([&] { required(count, "count") = backend_count(); });
}

gpulib_status gpulib_get_backend_info(int32_t index, gpulib_backend_info* info) {
  return entry([&] {
    const BackendEntry& backend = backend_at(index);
    required(info, "info") = {backend.name.c_str(), backend.path.c_str(), backend.failure.c_str(),
                              backend.backend ? backend.device_count : 0};
  });
}

gpulib_status gpulib_has_slot(gpulib_device device, const char* slot, int32_t* has) {
  return entry(
      [&] { required(has, "has") = has_slot(find_device(device), &required(slot, "slot")); });
}

gpulib_status gpulib_get_memory_info(gpulib_device device, gpulib_memory_info* info) {
  return entry([&](Call& call) {
    Context& context = call.device(device);
    const gpulib_memory_usage usage = context.device().memory_usage();
    required(info, "info") = {context.memory_limit(), context.free_bytes(), context.used_bytes(),
                              context.peak_bytes(),   usage.cached_bytes,   usage.fft_plans};
  });
}

gpulib_status gpulib_trim(gpulib_device device) {
  return entry([&](Call& call) { call.device(device).device().trim(); });
}

gpulib_status gpulib_set_memory_limit(gpulib_device device, int64_t bytes) {
  return entry([&](Call& call) { call.device(device).set_memory_limit(bytes); });
}

gpulib_status gpulib_allocate_pinned(gpulib_device device, int64_t bytes, void** data,
                                     gpulib_handle* owner) {
  return entry([&](Call& call) {
    required(data, "data");
    if (bytes <= 0) fail(GPULIB_ERROR_VALUE, "cannot allocate {} bytes of pinned memory", bytes);
    Context& context = call.device(device);
    const auto memory = std::make_shared<PinnedMemory>(context, bytes);
    required(owner, "owner") = 0;
    *owner = add_handle(context, HandleKind::pinned, memory);
    *data = memory->data();
  });
}
