/* The least that a plugin can be. Its addresses are not host pointers, so core must copy. */
#include <gpulib_plugin.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

static const gpulib_address disguise = (gpulib_address)1 << 60;

static void* reveal(gpulib_address address) { return (void*)(address - disguise); }

static const char* last_error(void) { return "out of memory"; }

static gpulib_status count_devices(int32_t* count) {
  *count = 1;
  return GPULIB_OK;
}

static gpulib_status open_device(int32_t index, void** device,
                                 gpulib_device_properties* properties) {
  *properties = (gpulib_device_properties){.name = "minimal", .memory_bytes = 1 << 30};
  return GPULIB_OK;
}

static gpulib_status create_buffer(void* device, int32_t kind, int64_t bytes, void** buffer,
                                   gpulib_address* address) {
  if (kind != GPULIB_MEMORY_DEVICE) return GPULIB_ERROR_UNSUPPORTED;
  *buffer = malloc(bytes);
  *address = (gpulib_address)*buffer + disguise;
  return *buffer ? GPULIB_OK : GPULIB_ERROR_MEMORY;
}

static gpulib_status upload(void* device, gpulib_address to, const void* from, int64_t bytes,
                            void* stream, int32_t wait) {
  memcpy(reveal(to), from, bytes);
  return GPULIB_OK;
}

static gpulib_status download(void* device, void* to, gpulib_address from, int64_t bytes,
                              void* stream, int32_t wait) {
  memcpy(to, reveal(from), bytes);
  return GPULIB_OK;
}

static gpulib_status copy(void* device, gpulib_address to, gpulib_address from, int64_t bytes,
                          void* stream) {
  return upload(device, to, reveal(from), bytes, stream, 1);
}

const gpulib_plugin* gpulib_plugin_entry(const gpulib_services* services) {
  static const gpulib_plugin table = {.version = CLAIMED_VERSION,
                                      .size = offsetof(gpulib_plugin, memory_usage),
                                      .last_error = last_error,
                                      .count_devices = count_devices,
                                      .open_device = open_device,
                                      .create_buffer = create_buffer,
                                      .destroy_buffer = free,
                                      .upload = upload,
                                      .download = download,
                                      .copy = copy};
  return &table;
}
