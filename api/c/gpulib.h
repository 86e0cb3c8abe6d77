/* gpulib: GPU arrays and custom CUDA kernels, with or without a GPU.
 *
 * - Every call returns a status. After a failure, gpulib_last_error() says why and the arguments
 *   are unchanged. Any call may be made from any thread.
 * - Objects are handles, released with gpulib_free. 0 is the empty handle; as a device it means
 *   the default device, and as a stream the default stream.
 * - A `gpulib_array* result` must point to 0 or to an array. If it is 0, a new array is made.
 *   Otherwise the result is broadcast and cast into that array, which may also be an input.
 * - A `gpulib_array* view` always receives a new handle, which shares the input's storage.
 * - Operations are lazy and fuse, but behave as if each had run when it was called.
 * - An axis may be negative, counting from the last. Strides are in elements. */
#ifndef GPULIB_H
#define GPULIB_H

#include "gpulib_operations.h"
#include "gpulib_types.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef uint64_t gpulib_handle;
typedef gpulib_handle gpulib_device, gpulib_array, gpulib_module, gpulib_function, gpulib_stream,
    gpulib_event;

enum {
  GPULIB_VALUE_ARRAY,
  GPULIB_VALUE_BOOL, /* in `integer` */
  GPULIB_VALUE_INTEGER,
  GPULIB_VALUE_UNSIGNED,
  GPULIB_VALUE_REAL,
  GPULIB_VALUE_COMPLEX,
  GPULIB_VALUE_BYTES /* only for kernels: a struct, or any parameter's exact bytes */
};

/* An operand or a kernel's argument. A number has no width of its own: it takes that of the array
 * that it meets, or the type of the kernel's parameter. */
typedef struct gpulib_value {
  int64_t kind;
  union {
    gpulib_array array;
    int64_t integer;
    uint64_t unsigned_integer;
    double real;
    const void* bytes;
  };
  union {
    double imaginary;
    int64_t size; /* of `bytes` */
  };
} gpulib_value;

/* ---- The library --------------------------------------------------------------------------- */

/* This thread's last failure; valid until its next call. Never null. */
GPULIB_EXPORT const char* gpulib_last_error(void);
GPULIB_EXPORT gpulib_status gpulib_version(const char** version);
GPULIB_EXPORT gpulib_status gpulib_get_counter(gpulib_counter counter, int64_t* value);
/* Releases any handle; 0 and devices are ignored. What depends on the object keeps working. */
GPULIB_EXPORT gpulib_status gpulib_free(gpulib_handle handle);
/* For an interpreter's binding, which can then keep its own lock through the quickest calls. In
 * element-wise operations, reductions, views, gpulib_full, gpulib_zeros, gpulib_copy to a new array
 * and gpulib_free, `hook` is called on the calling thread before anything that may take long. Other
 * calls may call it too. It must not call the library. */
GPULIB_EXPORT gpulib_status gpulib_set_wait_hook(void (*hook)(void));

/* ---- Backends and devices ------------------------------------------------------------------ */

/* Chooses the default device. `backend` is "auto", a name such as "cuda", "cpu" or "host",
 * "name:index", or a mode as "1", "-1" or "0". Null or "" means GPULIB_BACKEND, and then "auto".
 * Calling it is optional, and may be repeated: existing objects stay on their devices. */
GPULIB_EXPORT gpulib_status gpulib_init(const char* backend);
GPULIB_EXPORT gpulib_status gpulib_init_mode(int32_t mode, int32_t index);
/* The GPULIB_MODE of the default device. */
GPULIB_EXPORT gpulib_status gpulib_get_mode(int32_t* mode);
/* Opens a device without making it the default. One device always has the same handle. */
GPULIB_EXPORT gpulib_status gpulib_open_device(const char* backend, gpulib_device* device);

/* Its strings last as long as the process. */
typedef struct gpulib_device_info {
  gpulib_device device; /* never 0 */
  const char* name;     /* like "cuda:0" */
  const char* backend;
  int64_t index;
  gpulib_device_properties properties;
} gpulib_device_info;
GPULIB_EXPORT gpulib_status gpulib_get_device_info(gpulib_device device, gpulib_device_info* info);

/* Its strings last as long as the process. */
typedef struct gpulib_backend_info {
  const char* name;    /* empty for a plugin folder that cannot be read */
  const char* path;    /* empty for "host" */
  const char* failure; /* empty if the backend works */
  int64_t device_count;
} gpulib_backend_info;
GPULIB_EXPORT gpulib_status gpulib_count_backends(int32_t* count);
/* Loads that backend's plugin. */
GPULIB_EXPORT gpulib_status gpulib_get_backend_info(int32_t index, gpulib_backend_info* info);
/* Whether a device's plugin fills an optional slot of gpulib_plugin.h, such as "sort" or
 * "create_stream"; or, for "ptx", loads that. `host` is no plugin, and has none. */
GPULIB_EXPORT gpulib_status gpulib_has_slot(gpulib_device device, const char* slot, int32_t* has);

/* ---- Memory -------------------------------------------------------------------------------- */

typedef struct gpulib_memory_info {
  int64_t total_bytes, free_bytes;
  int64_t used_bytes, peak_bytes; /* by arrays */
  int64_t cached_bytes;           /* kept for reuse; counted as free */
  int64_t fft_plans;
} gpulib_memory_info;
GPULIB_EXPORT gpulib_status gpulib_get_memory_info(gpulib_device device, gpulib_memory_info* info);
/* Gives cached memory and FFT plans back to the system. */
GPULIB_EXPORT gpulib_status gpulib_trim(gpulib_device device);
/* Caps the bytes that arrays may use; 0 restores the device's size. */
GPULIB_EXPORT gpulib_status gpulib_set_memory_limit(gpulib_device device, int64_t bytes);
/* Host memory that the device copies at full speed. Freeing `owner` waits for queued copies. */
GPULIB_EXPORT gpulib_status gpulib_allocate_pinned(gpulib_device device, int64_t bytes, void** data,
                                                   gpulib_handle* owner);

/* ---- Making and moving arrays -------------------------------------------------------------- */

typedef struct gpulib_array_info {
  gpulib_device device;
  gpulib_dtype dtype;
  int32_t rank;
  int64_t size; /* in elements */
  int64_t shape[GPULIB_MAX_RANK];
  int64_t strides[GPULIB_MAX_RANK];
} gpulib_array_info;
GPULIB_EXPORT gpulib_status gpulib_get_array_info(gpulib_array array, gpulib_array_info* info);

/* A new array with undefined contents. */
GPULIB_EXPORT gpulib_status gpulib_allocate(gpulib_device device, gpulib_dtype dtype, int32_t rank,
                                            const int64_t* shape, gpulib_order order,
                                            gpulib_array* array);
/* Uploads packed host data, which may be reused at once. `device` is for a new result. */
GPULIB_EXPORT gpulib_status gpulib_put(gpulib_device device, const void* data, gpulib_dtype dtype,
                                       int32_t rank, const int64_t* shape, gpulib_order order,
                                       gpulib_array* result);
/* Downloads into `data`, which has room for `bytes`, and waits. */
GPULIB_EXPORT gpulib_status gpulib_get(gpulib_array array, void* data, int64_t bytes,
                                       gpulib_order order);
/* The only element of an array, as a number of the matching kind. */
GPULIB_EXPORT gpulib_status gpulib_get_scalar(gpulib_array array, gpulib_value* value);
/* Queue a row-major copy of the whole array. Leave `data` alone until the stream has been waited
 * for. Only pinned memory is copied in the background. */
GPULIB_EXPORT gpulib_status gpulib_put_async(gpulib_array array, const void* data, int64_t bytes,
                                             gpulib_stream stream);
GPULIB_EXPORT gpulib_status gpulib_get_async(gpulib_array array, void* data, int64_t bytes,
                                             gpulib_stream stream);
/* A given result may be on any device. */
GPULIB_EXPORT gpulib_status gpulib_copy(gpulib_array x, gpulib_array* result);
GPULIB_EXPORT gpulib_status gpulib_copy_to(gpulib_array x, gpulib_device device,
                                           gpulib_array* result);

/* An array over the caller's device memory; null strides mean row-major. `release(user)`, if not
 * null, is called once the library has finished with it, unless this call fails. */
GPULIB_EXPORT gpulib_status gpulib_wrap(gpulib_device device, void* pointer, gpulib_dtype dtype,
                                        int32_t rank, const int64_t* shape, const int64_t* strides,
                                        int32_t read_only, void (*release)(void*), void* user,
                                        gpulib_array* array);
/* The device address of the first element, valid while the array or a view of it lives. Work on
 * the default stream may still be in flight. Operations on wrapped or exported memory run at once.
 */
GPULIB_EXPORT gpulib_status gpulib_export(gpulib_array array, void** pointer, int32_t* read_only);

GPULIB_EXPORT gpulib_status gpulib_zeros(gpulib_device device, gpulib_dtype dtype, int32_t rank,
                                         const int64_t* shape, gpulib_array* result);
GPULIB_EXPORT gpulib_status gpulib_full(gpulib_device device, gpulib_dtype dtype, int32_t rank,
                                        const int64_t* shape, const gpulib_value* value,
                                        gpulib_array* result);
/* float32 0, 1, ..., count - 1. */
GPULIB_EXPORT gpulib_status gpulib_findgen(gpulib_device device, int64_t count,
                                           gpulib_array* result);
GPULIB_EXPORT gpulib_status gpulib_arange(gpulib_device device, gpulib_dtype dtype, int64_t count,
                                          const gpulib_value* start, const gpulib_value* step,
                                          gpulib_array* result);
GPULIB_EXPORT gpulib_status gpulib_linspace(gpulib_device device, gpulib_dtype dtype, int64_t count,
                                            const gpulib_value* start, const gpulib_value* stop,
                                            int32_t endpoint, gpulib_array* result);
/* Numbers `offset` and up of the seed's stream: uniform in [0, 1), or standard normal. */
GPULIB_EXPORT gpulib_status gpulib_randomu(gpulib_device device, gpulib_dtype dtype, int32_t rank,
                                           const int64_t* shape, uint64_t seed, uint64_t offset,
                                           gpulib_array* result);
GPULIB_EXPORT gpulib_status gpulib_randomn(gpulib_device device, gpulib_dtype dtype, int32_t rank,
                                           const int64_t* shape, uint64_t seed, uint64_t offset,
                                           gpulib_array* result);

/* ---- Element-wise operations --------------------------------------------------------------- */

/* gpulib_sqrt, gpulib_add and the rest of gpulib_operations.h. They broadcast and promote as NumPy
 * does. */
#define GPULIB_DECLARE(name, standard_name, operands) \
  GPULIB_EXPORT gpulib_status gpulib_##name(gpulib_array x, gpulib_array* result);
GPULIB_UNARY_OPERATIONS(GPULIB_DECLARE)
#undef GPULIB_DECLARE
#define GPULIB_DECLARE(name, standard_name, operands) \
  GPULIB_EXPORT gpulib_status gpulib_##name(gpulib_array x, gpulib_array y, gpulib_array* result);
GPULIB_BINARY_OPERATIONS(GPULIB_DECLARE)
#undef GPULIB_DECLARE

/* The same operations by number, which lets an operand be a number. An operation's number comes
 * from either of its names, and may differ between releases. */
GPULIB_EXPORT gpulib_status gpulib_find_operation(const char* name, int32_t* operation);
GPULIB_EXPORT gpulib_status gpulib_apply(int32_t operation, const gpulib_value* operands,
                                         int32_t count, gpulib_array* result);
/* GPULib's affine forms, with five operands of which x and y are arrays: (a, x, b, y, c) gives
 * op(a*x, b*y) + c for a binary operation, and (a, b, x, c, d) gives a*op(b*x + c) + d for a unary
 * one. add and sub do not read an array whose coefficient is 0. */
GPULIB_EXPORT gpulib_status gpulib_affine(int32_t operation, const gpulib_value* operands,
                                          gpulib_array* result);
GPULIB_EXPORT gpulib_status gpulib_select(gpulib_array condition, const gpulib_value* if_true,
                                          const gpulib_value* if_false, gpulib_array* result);
/* Floating to integer truncates and saturates, with 0 for NaN. Complex to real keeps the real part.
 */
GPULIB_EXPORT gpulib_status gpulib_cast(gpulib_array x, gpulib_dtype dtype, gpulib_array* result);
/* The type that arrays of these types and these numbers promote to. */
GPULIB_EXPORT gpulib_status gpulib_result_type(const gpulib_dtype* dtypes, int32_t dtype_count,
                                               const gpulib_value* numbers, int32_t number_count,
                                               gpulib_dtype* dtype);

/* ---- Views and rearrangement --------------------------------------------------------------- */

/* One range for each axis. */
GPULIB_EXPORT gpulib_status gpulib_slice(gpulib_array x, const gpulib_range* ranges, int32_t count,
                                         gpulib_array* view);
/* `count` elements from `offset` of x, which must be packed in that order. */
GPULIB_EXPORT gpulib_status gpulib_view(gpulib_array x, int64_t offset, int64_t count,
                                        gpulib_order order, gpulib_array* view);
/* Null axes reverse them all. */
GPULIB_EXPORT gpulib_status gpulib_transpose(gpulib_array x, const int64_t* axes, int32_t count,
                                             gpulib_array* view);
/* One extent may be -1. Where strides cannot express the shape, this copies if `may_copy`, and
 * otherwise fails. */
GPULIB_EXPORT gpulib_status gpulib_reshape(gpulib_array x, int32_t rank, const int64_t* shape,
                                           gpulib_order order, int32_t may_copy,
                                           gpulib_array* view);
/* The view cannot be written. */
GPULIB_EXPORT gpulib_status gpulib_broadcast(gpulib_array x, int32_t rank, const int64_t* shape,
                                             gpulib_array* view);
/* Writes an array or a number through `target`, as if the source had been read in full first. */
GPULIB_EXPORT gpulib_status gpulib_assign(gpulib_array target, const gpulib_value* source);
/* Copies in flat order between regions of equal count. Bounds are an inclusive (low, high) for
 * each axis, where -1 stands for that end of the axis; null means the whole array. */
GPULIB_EXPORT gpulib_status gpulib_subarr(gpulib_array source, const int64_t* source_bounds,
                                          gpulib_array target, const int64_t* target_bounds,
                                          gpulib_order order);
/* Circular, towards higher indices; one shift for each axis. */
GPULIB_EXPORT gpulib_status gpulib_shift(gpulib_array x, const int64_t* shifts, int32_t count,
                                         gpulib_array* result);
GPULIB_EXPORT gpulib_status gpulib_concatenate(const gpulib_array* arrays, int32_t count,
                                               int64_t axis, gpulib_array* result);
/* `counts` has one integer, or one for each index of the axis. */
GPULIB_EXPORT gpulib_status gpulib_repeat(gpulib_array x, gpulib_array counts, int64_t axis,
                                          gpulib_array* result);
/* Keeps the elements with lowest <= column - row <= highest, and zeroes the rest. */
GPULIB_EXPORT gpulib_status gpulib_band(gpulib_array x, int64_t lowest, int64_t highest,
                                        gpulib_array* result);

/* Integer `indices`, broadcast together, index `count` consecutive axes from `axis` on, and their
 * shape takes the place of those axes. */
GPULIB_EXPORT gpulib_status gpulib_gather(gpulib_array x, int64_t axis, const gpulib_array* indices,
                                          int32_t count, gpulib_index_mode mode,
                                          gpulib_array* result);
/* Writes where gpulib_gather would read. Of several writes to one element, the last wins. */
GPULIB_EXPORT gpulib_status gpulib_scatter(gpulib_array x, int64_t axis,
                                           const gpulib_array* indices, int32_t count,
                                           gpulib_index_mode mode, const gpulib_value* values);
/* The flat int64 positions of the non-zero elements. */
GPULIB_EXPORT gpulib_status gpulib_where(gpulib_array x, gpulib_order order, gpulib_array* result);

/* ---- Reductions, scans and sorting --------------------------------------------------------- */

/* The sum of all the elements, as an array of rank 0. */
GPULIB_EXPORT gpulib_status gpulib_total(gpulib_array x, gpulib_array* result);
/* Null axes mean all. `dtype` is for SUM and PRODUCT; by default integers total in 64 bits. A
 * position counts through the reduced axes in row-major order, and ties go to the lowest. */
GPULIB_EXPORT gpulib_status gpulib_reduce(gpulib_reduction kind, gpulib_array x,
                                          const int64_t* axes, int32_t count, int32_t keep_axes,
                                          gpulib_dtype dtype, gpulib_array* result);
/* Divides by the count less `correction`. */
GPULIB_EXPORT gpulib_status gpulib_variance(gpulib_array x, const int64_t* axes, int32_t count,
                                            int32_t keep_axes, double correction,
                                            gpulib_array* result);
/* An inclusive running SUM or PRODUCT. */
GPULIB_EXPORT gpulib_status gpulib_accumulate(gpulib_reduction kind, gpulib_array x, int64_t axis,
                                              gpulib_dtype dtype, gpulib_array* result);
/* Stable; NaN is the greatest value. */
GPULIB_EXPORT gpulib_status gpulib_sort(gpulib_array x, int64_t axis, int32_t descending,
                                        gpulib_array* result);
GPULIB_EXPORT gpulib_status gpulib_argsort(gpulib_array x, int64_t axis, int32_t descending,
                                           gpulib_array* result);
/* Where each value belongs in an ascending vector: before its equals, or `after` them. */
GPULIB_EXPORT gpulib_status gpulib_search_sorted(gpulib_array sorted, gpulib_array values,
                                                 int32_t after, gpulib_array* result);
/* Makes four new arrays: the distinct values in order, the row-major position of the first of
 * each, the index of each element's value, and the counts. */
GPULIB_EXPORT gpulib_status gpulib_unique(gpulib_array x, gpulib_array results[4]);
/* int64 counts in equal bins; the last bin includes `high`. */
GPULIB_EXPORT gpulib_status gpulib_histogram(gpulib_array x, int64_t bins, double low, double high,
                                             gpulib_array* result);

/* ---- Products, transforms and resampling --------------------------------------------------- */

/* Over the last two axes, with the others broadcast. A vector is a row on the left and a column on
 * the right. A transpose does not conjugate, and costs no copy. */
GPULIB_EXPORT gpulib_status gpulib_matrix_multiply(gpulib_array a, int32_t transpose_a,
                                                   gpulib_array b, int32_t transpose_b,
                                                   gpulib_array* result);
/* Null axes mean all; a real transform halves or restores the last one listed. `lengths`, if not
 * null, gives the signal's length on each of those axes, to which the input is cut or padded. */
GPULIB_EXPORT gpulib_status gpulib_fft(gpulib_fft_kind kind, gpulib_array x, const int64_t* axes,
                                       const int64_t* lengths, int32_t count,
                                       gpulib_fft_scale scale, gpulib_array* result);
/* Linear, at points given by one coordinate array for each of 1 to 3 axes; clamps to the edges. */
GPULIB_EXPORT gpulib_status gpulib_interpolate(gpulib_array x, const gpulib_array* coordinates,
                                               int32_t count, gpulib_array* result);
/* Element i of m comes from i*n/m, or with `minus_one` from i*(n-1)/(m-1): rounded down, or
 * interpolated if `linear`. */
GPULIB_EXPORT gpulib_status gpulib_congrid(gpulib_array x, int32_t rank, const int64_t* shape,
                                           int32_t linear, int32_t minus_one, gpulib_array* result);
/* By whole factors: shrinking averages and growing interpolates, unless `sample`. */
GPULIB_EXPORT gpulib_status gpulib_rebin(gpulib_array x, int32_t rank, const int64_t* shape,
                                         int32_t sample, gpulib_array* result);

/* ---- Custom kernels ------------------------------------------------------------------------ */

/* `code` is PTX or CUDA C++, or on cuda a cubin or fat binary; `bytes` is -1 for a C string.
 * `options` go to the CUDA C++ compiler, one word each, such as "-DN=4" or "-I/some/folder". */
GPULIB_EXPORT gpulib_status gpulib_load_module(gpulib_device device, const void* code,
                                               int64_t bytes, const char* const* options,
                                               int32_t option_count, gpulib_module* module);
GPULIB_EXPORT gpulib_status gpulib_load_module_file(gpulib_device device, const char* path,
                                                    const char* const* options,
                                                    int32_t option_count, gpulib_module* module);
/* The symbol of a module's kernel, valid as long as the module; null past the last. */
GPULIB_EXPORT gpulib_status gpulib_get_entry_point(gpulib_module module, int32_t index,
                                                   const char** symbol);
/* `name` may be null if there is one kernel. Otherwise it is the symbol, a readable name such as
 * "ns::k<float>", or a unique part of the symbol. `prototype` may be null, a parameter list such as
 * "float*, int", a declaration, or the path of the .cu file. */
GPULIB_EXPORT gpulib_status gpulib_load_function(gpulib_module module, const char* name,
                                                 const char* prototype, gpulib_function* function);

/* Its strings last as long as the function. */
typedef struct gpulib_function_info {
  gpulib_device device;
  const char* entry_point;
  const char* signature; /* like "k<float>(float*, int)" */
  int32_t input_count;   /* every parameter */
  int32_t output_count;  /* those that the kernel may write through */
  int64_t max_threads_per_block;
  int64_t static_shared_bytes;
  int64_t max_dynamic_shared_bytes;
} gpulib_function_info;
GPULIB_EXPORT gpulib_status gpulib_get_function_info(gpulib_function function,
                                                     gpulib_function_info* info);

enum {
  GPULIB_PARAMETER_UNKNOWN, /* bare PTX: a number of this size or, at 8 bytes, perhaps a vector */
  GPULIB_PARAMETER_SCALAR,
  GPULIB_PARAMETER_VECTOR,
  GPULIB_PARAMETER_STRUCT
};
typedef struct gpulib_parameter_info {
  const char* type; /* like "const float*" */
  int64_t bytes;
  int32_t kind;
  gpulib_dtype dtype; /* of the scalar or the vector's elements, or GPULIB_NO_DTYPE */
  int32_t is_output;  /* "inout" as against "in" */
} gpulib_parameter_info;
GPULIB_EXPORT gpulib_status gpulib_get_parameter_info(gpulib_function function, int32_t index,
                                                      gpulib_parameter_info* info);

/* Checks the launch against the signature and queues it. The kernel works in place, and sees each
 * array packed in row-major order. */
GPULIB_EXPORT gpulib_status gpulib_execute_function(gpulib_function function,
                                                    const gpulib_launch* launch,
                                                    const gpulib_value* arguments, int32_t count,
                                                    gpulib_stream stream);
/* Ends the kernels running on `cpu`, whose launches return GPULIB_ERROR_CANCELLED. It may be
 * called from a signal handler. */
GPULIB_EXPORT gpulib_status gpulib_cancel(void);

/* A __constant__ or __device__ variable of a module, or of a function's module. The first `bytes`
 * of it are copied as they are, after all queued work. */
GPULIB_EXPORT gpulib_status gpulib_get_variable_size(gpulib_handle module, const char* name,
                                                     int64_t* bytes);
/* A device address, valid until the module is freed or instantiates another template. */
GPULIB_EXPORT gpulib_status gpulib_get_variable_address(gpulib_handle module, const char* name,
                                                        void** address);
GPULIB_EXPORT gpulib_status gpulib_put_variable(gpulib_handle module, const char* name,
                                                const void* data, int64_t bytes);
GPULIB_EXPORT gpulib_status gpulib_get_variable(gpulib_handle module, const char* name, void* data,
                                                int64_t bytes);

/* ---- Streams, events and waiting ----------------------------------------------------------- */

/* Computes these arrays, or with a count of 0 all that are pending on `device`, and waits for
 * every stream of the devices concerned. */
GPULIB_EXPORT gpulib_status gpulib_synchronize(gpulib_device device, const gpulib_array* arrays,
                                               int32_t count);
/* Starts computing an array, and does not wait. */
GPULIB_EXPORT gpulib_status gpulib_evaluate(gpulib_array array);
/* Streams run side by side, except that uses of one array stay in the order of the calls. */
GPULIB_EXPORT gpulib_status gpulib_create_stream(gpulib_device device, gpulib_stream* stream);
/* A new event at the end of the stream; for stream 0, of the default stream of `device`. */
GPULIB_EXPORT gpulib_status gpulib_record_event(gpulib_device device, gpulib_stream stream,
                                                gpulib_event* event);
/* Later work on the stream waits for the event. */
GPULIB_EXPORT gpulib_status gpulib_await_event(gpulib_stream stream, gpulib_event event);
/* Blocks until a stream is empty or an event has been reached. */
GPULIB_EXPORT gpulib_status gpulib_wait(gpulib_handle stream_or_event);
GPULIB_EXPORT gpulib_status gpulib_query_event(gpulib_event event, int32_t* reached);
/* Waits for both events. */
GPULIB_EXPORT gpulib_status gpulib_elapsed(gpulib_event start, gpulib_event end,
                                           double* milliseconds);

#ifdef __cplusplus
}
#endif
#endif
