/* A whole backend, with only the slots that are required. gpulib runs every array operation for it
 * on `host`. Its "device" is the heap, at addresses that the host cannot use, like a real one's. */
#include <gpulib_plugin.h>
#include <stdlib.h>
#include <string.h>

static const gpulib_address device_base = (gpulib_address)1 << 60;

static void* locate(gpulib_address address) { return (void*)(address - device_base); }

static _Thread_local const char* message = "";

static gpulib_status fail(gpulib_status status, const char* reason) {
  message = reason;
  return status;
}

static const char* last_error(void) { return message; }

static gpulib_status count_devices(int32_t* count) {
  *count = 1;
  return GPULIB_OK;
}

static gpulib_status open_device(int32_t index, void** device,
                                 gpulib_device_properties* properties) {
  *device = NULL; /* it is passed back to the other slots */
  *properties = (gpulib_device_properties){.name = "An example", .memory_bytes = (int64_t)16 << 30};
  return GPULIB_OK;
}

static gpulib_status create_buffer(void* device, int32_t kind, int64_t bytes, void** buffer,
                                   gpulib_address* address) {
  if (kind != GPULIB_MEMORY_DEVICE)
    return fail(GPULIB_ERROR_UNSUPPORTED, "the example has only device memory");
  *buffer = malloc(bytes);
  if (!*buffer) return fail(GPULIB_ERROR_MEMORY, "the example is out of memory");
  *address = (gpulib_address)*buffer + device_base;
  return GPULIB_OK;
}

static void destroy_buffer(void* buffer) { free(buffer); }

static gpulib_status upload(void* device, gpulib_address to, const void* from, int64_t bytes,
                            void* stream, int32_t wait) {
  memcpy(locate(to), from, bytes);
  return GPULIB_OK;
}

static gpulib_status download(void* device, void* to, gpulib_address from, int64_t bytes,
                              void* stream, int32_t wait) {
  memcpy(to, locate(from), bytes);
  return GPULIB_OK;
}

static gpulib_status copy(void* device, gpulib_address to, gpulib_address from, int64_t bytes,
                          void* stream) {
  memcpy(locate(to), locate(from), bytes);
  return GPULIB_OK;
}

/* Further slots go here. */

const gpulib_plugin* gpulib_plugin_entry(const gpulib_services* services) {
  static const gpulib_plugin table = {
      .version = GPULIB_PLUGIN_VERSION,
      .size = sizeof(gpulib_plugin),
      .last_error = last_error,
      .count_devices = count_devices,
      .open_device = open_device,
      .create_buffer = create_buffer,
      .destroy_buffer = destroy_buffer,
      .upload = upload,
      .download = download,
      .copy = copy,
  };
  return &table;
}
