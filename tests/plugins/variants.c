/* The example plugin, changed in the way that VARIANT names or, for "broken", in the way that the
 * environment variable FAULT does. */
#include <gpulib_plugin.h>
#include <signal.h>
#include <stddef.h>

#define gpulib_plugin_entry example_entry
#include "plugins/example/example.c"
#undef gpulib_plugin_entry

static gpulib_status short_upload(void* device, gpulib_address to, const void* from, int64_t bytes,
                                  void* stream, int32_t wait) {
  return upload(device, to, from, bytes > 65536 ? 65536 : bytes, stream, wait);
}

static gpulib_status shared_buffer(void* device, int32_t kind, int64_t bytes, void** buffer,
                                   gpulib_address* address) {
  static char only[64 << 20];
  if (kind != GPULIB_MEMORY_DEVICE) return GPULIB_ERROR_UNSUPPORTED;
  *buffer = NULL;
  *address = (gpulib_address)only + device_base;
  return GPULIB_OK;
}

static gpulib_status no_copy(void* device, gpulib_address to, gpulib_address from, int64_t bytes,
                             void* stream) {
  return GPULIB_OK;
}
static gpulib_status no_program(void* device, const gpulib_program_run* run) { return GPULIB_OK; }
static gpulib_status no_sort(void* device, const gpulib_sorting* sorting) { return GPULIB_OK; }
static gpulib_status crashing_scan(void* device, const gpulib_scan* scan) { return raise(SIGSEGV); }

static gpulib_status two_devices(int32_t* count) {
  *count = 2;
  return GPULIB_OK;
}

static int is(const char* name, const char* wanted) { return name && strcmp(name, wanted) == 0; }

const gpulib_plugin* gpulib_plugin_entry(const gpulib_services* services) {
  static gpulib_plugin table;
  const char* fault = is(VARIANT, "broken") ? getenv("FAULT") : VARIANT;
  table = *example_entry(services);
  if (is(fault, "future")) table.version = 99;
  if (is(fault, "minimal")) {
    /* An older, shorter table: what lies past its end must be ignored. */
    table.size = offsetof(gpulib_plugin, memory_usage);
    table.run_program = no_program;
  }
  if (is(fault, "upload")) table.upload = short_upload;
  if (is(fault, "create_buffer")) table.create_buffer = shared_buffer;
  if (is(fault, "copy")) table.copy = no_copy, table.count_devices = two_devices;
  if (is(fault, "run_program")) table.run_program = no_program;
  if (is(fault, "sort")) table.sort = no_sort;
  if (is(fault, "scan")) table.scan = crashing_scan;
  return &table;
}
