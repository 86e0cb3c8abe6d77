/* The boundary between gpulib and a backend.
 *
 * A backend NAME is a shared library libgpulib_NAME.so that exports gpulib_plugin_entry. It is
 * loaded when first needed and never unloaded.
 *
 * Rules for every slot:
 * - A failure returns a status and leaves a message for last_error. Nothing aborts or throws.
 * - Calls on one device never overlap, except the slots marked "any time".
 * - Pointers to descriptions are valid only during the call. Whoever creates an object frees it.
 * - Work on one stream runs in order; a null stream is the device's default stream.
 * - Sizes are never zero, and arguments have been checked against the device's properties.
 * - An optional array operation may be null, or may return GPULIB_ERROR_UNSUPPORTED before doing
 *   anything. gpulib then runs it on `host`. Array operations use the default stream. */
#ifndef GPULIB_PLUGIN_H
#define GPULIB_PLUGIN_H

#include "gpulib_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Changes only when the table stops being compatible. Slots are otherwise added at its end. */
enum { GPULIB_PLUGIN_VERSION = 1 };

/* A place in a device's flat address space. */
typedef uint64_t gpulib_address;

/* ---- Array programs ------------------------------------------------------------------------
 * A program computes one element of an iteration space. It is a list of instructions, each of
 * which defines a value of a real or boolean type from earlier values. No floating-point
 * operation may be contracted or reordered. Integer arithmetic wraps. */

/* X(name, arguments): the functions of GPULIB_OP_MATH, with their meaning in C. */
#define GPULIB_MATH_FUNCTIONS(X) \
  X(sqrt, 1)                     \
  X(floor, 1)                    \
  X(ceil, 1)                     \
  X(trunc, 1)                    \
  X(rint, 1)                     \
  X(exp, 1)                      \
  X(expm1, 1)                    \
  X(log, 1)                      \
  X(log1p, 1)                    \
  X(log2, 1)                     \
  X(log10, 1)                    \
  X(sin, 1)                      \
  X(cos, 1)                      \
  X(tan, 1)                      \
  X(asin, 1)                     \
  X(acos, 1)                     \
  X(atan, 1)                     \
  X(sinh, 1)                     \
  X(cosh, 1)                     \
  X(tanh, 1)                     \
  X(asinh, 1)                    \
  X(acosh, 1)                    \
  X(atanh, 1)                    \
  X(erf, 1)                      \
  X(erfc, 1)                     \
  X(lgamma, 1)                   \
  X(tgamma, 1)                   \
  X(cbrt, 1)                     \
  X(pow, 2)                      \
  X(atan2, 2)                    \
  X(hypot, 2)                    \
  X(fmod, 2)

#define GPULIB_MATH_ENUMERATOR(name, arguments) GPULIB_MATH_##name,
enum { GPULIB_MATH_FUNCTIONS(GPULIB_MATH_ENUMERATOR) GPULIB_MATH_COUNT };
#undef GPULIB_MATH_ENUMERATOR

/* a, b and c are the instruction's arguments; `slot` is its immediate. */
enum {
  GPULIB_OP_CONSTANT, /* the bits in `slot` */
  GPULIB_OP_SCALAR,   /* the bits in scalars[slot] */
  GPULIB_OP_INDEX,    /* int64: the position of operand `slot`, which has no memory */
  GPULIB_OP_LOAD,     /* operand `slot` at its position; a non-zero boolean byte is true */
  GPULIB_OP_GATHER,   /* operand `slot` at position a, an int64 below the operand's length */
  GPULIB_OP_CAST,     /* floating to integer truncates and saturates, and NaN gives 0 */
  GPULIB_OP_BITCAST,
  GPULIB_OP_SELECT, /* a ? b : c */
  GPULIB_OP_NEG,
  GPULIB_OP_ABS,
  GPULIB_OP_NOT,
  GPULIB_OP_ADD,
  GPULIB_OP_SUB,
  GPULIB_OP_MUL,
  GPULIB_OP_DIV,  /* integers truncate; x / 0 is 0 */
  GPULIB_OP_REM,  /* integers only; the sign of a; x % 0 is 0 */
  GPULIB_OP_POWI, /* integers only; b is not negative */
  GPULIB_OP_MIN,  /* a < b or a is NaN ? a : b */
  GPULIB_OP_MAX,  /* a > b or a is NaN ? a : b */
  GPULIB_OP_AND,
  GPULIB_OP_OR,
  GPULIB_OP_XOR,
  GPULIB_OP_SHL, /* b is not negative and is below the type's width */
  GPULIB_OP_SHR, /* likewise; arithmetic for signed types */
  GPULIB_OP_EQ,
  GPULIB_OP_LT,
  GPULIB_OP_LE,
  GPULIB_OP_MATH /* function `slot` of a, or of a and b */
};

typedef struct gpulib_instruction {
  uint8_t op;
  uint8_t type;         /* of the result */
  uint8_t part;         /* LOAD and GATHER: 1 for the imaginary part of a complex operand */
  uint8_t reserved;     /* zero */
  int32_t arguments[3]; /* earlier instructions, or -1 */
  uint64_t slot;
} gpulib_instruction;

enum {
  /* Writes `value` (and `imaginary`) at the operand's position. It may share memory with a
   * loaded operand that has the same position, so all loads come first. */
  GPULIB_OUTPUT_STORE,
  /* Folds `value` over the reduced dimensions with `combine` (ADD, MUL, MIN or MAX) in its own
   * type, which has 32 or 64 bits, then casts and stores it. The order of folding is free but is
   * the same on every run. A reduction is its program's only output, unless the plugin has
   * GPULIB_FEATURE_JOINT_REDUCTIONS. */
  GPULIB_OUTPUT_REDUCE,
  /* Where `condition` holds, writes `value` at position `index`. `combine` is 0 for a plain
   * store to distinct positions, or ADD or MAX for an atomic update of an int64. With
   * GPULIB_FEATURE_ORDERED_SCATTER it may be SELECT: positions may repeat, and the last point in
   * row-major order wins. */
  GPULIB_OUTPUT_SCATTER
};

/* What a plugin's programs can do besides. Core gets by without each. */
enum {
  GPULIB_FEATURE_JOINT_REDUCTIONS =
      1, /* up to four reductions, with equal strides, as a program's outputs */
  GPULIB_FEATURE_ORDERED_SCATTER = 2
};

typedef struct gpulib_output {
  int32_t kind;
  int32_t combine;
  int32_t operand;
  int32_t value, imaginary, index, condition; /* instructions, or -1 */
} gpulib_output;

typedef struct gpulib_program {
  uint64_t key[2]; /* a hash of the rest of this struct: equal keys mean equal programs */
  const gpulib_instruction* instructions;
  const gpulib_output* outputs;
  const gpulib_dtype* operand_types;
  int32_t instruction_count, output_count, operand_count, scalar_count;
} gpulib_program;

/* At point i of the iteration space, an operand's position is offset + sum(strides[d] * i[d]),
 * in elements from `address`. Gathered and scattered operands have zero offset and strides. */
typedef struct gpulib_operand {
  gpulib_address address;
  int64_t length; /* positions are below this */
  int64_t offset;
  const int64_t* strides;
} gpulib_operand;

/* The last dimension varies fastest in memory, as far as the operands agree. */
typedef struct gpulib_program_run {
  const gpulib_program* program;
  const gpulib_operand* operands;
  const uint64_t* scalars;
  const int64_t* extents;
  int32_t rank;     /* 1 to GPULIB_MAX_RANK */
  uint32_t reduced; /* bit d is set if dimension d is reduced */
} gpulib_program_run;

/* ---- Other array operations ---------------------------------------------------------------- */

/* Row-major; row r starts `leading` elements after row r - 1. */
typedef struct gpulib_matrix {
  gpulib_address address;
  int64_t leading;
  int64_t batch_stride;
  int32_t transposed; /* use the transpose of what is stored */
} gpulib_matrix;

/* c = a * b, `batch` times, for a floating or complex type. As used, a is m by k and b is k by n.
 * c is packed. */
typedef struct gpulib_product {
  gpulib_dtype dtype;
  int64_t batch, m, n, k;
  gpulib_matrix a, b;
  gpulib_address c;
} gpulib_product;

/* `batch` unscaled, out-of-place transforms of packed row-major data. The complex side of a real
 * transform has length / 2 + 1 in its last dimension. Only TO_REAL may overwrite its input. */
typedef struct gpulib_transform {
  gpulib_dtype dtype; /* of the complex side */
  gpulib_fft_kind kind;
  int32_t rank; /* 1 to 3 */
  int64_t lengths[3];
  int64_t batch;
  gpulib_address input, output;
} gpulib_transform;

/* Inclusive running ADD or MUL along the middle dimension of packed [outer][length][inner] data,
 * in place or not, for a real type of 32 or 64 bits. FLOAT32 is accumulated as FLOAT64. */
typedef struct gpulib_scan {
  gpulib_dtype dtype;
  int32_t combine;
  int64_t outer, length, inner;
  gpulib_address input, output;
} gpulib_scan;

/* Sorts each packed row of UINT32 or UINT64 keys in place, ascending and stably. Unless it is 0,
 * `positions` receives, as int64, where in its row each sorted key was. */
typedef struct gpulib_sorting {
  gpulib_dtype dtype;
  int64_t rows, length;
  gpulib_address keys, positions;
} gpulib_sorting;

/* Finds the non-zero bytes of `flags` in two calls. The first has 0 for `positions`, and writes the
 * number in each chunk to `counts`. In the second, `counts` holds the running totals of those, and
 * `positions` receives the places in order. Both are int64. */
enum { GPULIB_COMPACTION_CHUNK = 4096 };
typedef struct gpulib_compaction {
  int64_t length;
  gpulib_address flags, counts, positions;
  int64_t found; /* the number of positions; 0 in the first call */
} gpulib_compaction;

/* ---- Memory and modules -------------------------------------------------------------------- */

enum {
  GPULIB_MEMORY_DEVICE,
  GPULIB_MEMORY_PINNED, /* host memory that is quick to copy; may be UNSUPPORTED */
  GPULIB_MEMORY_FOREIGN /* the caller's memory at *address, to be used and not freed */
};

typedef struct gpulib_memory_usage {
  int64_t free_bytes;   /* what could still be allocated, cached bytes included */
  int64_t cached_bytes; /* freed, and kept for reuse until trim */
  int64_t fft_plans;
} gpulib_memory_usage;

/* Bits of gpulib_plugin.module_formats. */
enum { GPULIB_FORMAT_PTX = 1, GPULIB_FORMAT_CUBIN = 2, GPULIB_FORMAT_FATBIN = 4 };

/* Its pointers stay valid as long as the module. */
typedef struct gpulib_kernel_description {
  const char* name;
  const int64_t* parameter_bytes;
  int32_t parameter_count;
} gpulib_kernel_description;

typedef struct gpulib_function_properties {
  int64_t max_threads_per_block;
  int64_t static_shared_bytes;
} gpulib_function_properties;

/* ---- The table ----------------------------------------------------------------------------- */

typedef struct gpulib_plugin {
  uint32_t version; /* GPULIB_PLUGIN_VERSION */
  uint32_t size;    /* sizeof(gpulib_plugin); slots past it count as null */
  uint32_t module_formats;
  uint32_t reserved;

  /* Required. */
  const char* (*last_error)(void);                /* this thread's last failure; any time */
  gpulib_status (*count_devices)(int32_t* count); /* fails, saying why, if it cannot work here */
  gpulib_status (*open_device)(int32_t index, void** device, gpulib_device_properties* properties);
  gpulib_status (*create_buffer)(void* device, int32_t kind, int64_t bytes, void** buffer,
                                 gpulib_address* address);
  void (*destroy_buffer)(void* buffer); /* work on the default stream may still be using it */
  /* With `wait`, the host memory is finished with on return. Without, that holds once the stream
   * has been waited for. */
  gpulib_status (*upload)(void* device, gpulib_address to, const void* from, int64_t bytes,
                          void* stream, int32_t wait);
  gpulib_status (*download)(void* device, void* to, gpulib_address from, int64_t bytes,
                            void* stream, int32_t wait);
  /* Either address may belong to another device of this plugin. The ranges do not overlap. */
  gpulib_status (*copy)(void* device, gpulib_address to, gpulib_address from, int64_t bytes,
                        void* stream);

  /* Optional, one by one. */
  gpulib_status (*memory_usage)(void* device, gpulib_memory_usage* usage);
  gpulib_status (*trim)(void* device);
  void (*cancel)(void* device); /* ends a running kernel; any time, from a signal handler too */
  gpulib_status (*run_program)(void* device, const gpulib_program_run* run);
  gpulib_status (*multiply)(void* device, const gpulib_product* product);
  gpulib_status (*transform)(void* device, const gpulib_transform* transform);
  gpulib_status (*scan)(void* device, const gpulib_scan* scan);
  gpulib_status (*sort)(void* device, const gpulib_sorting* sorting);

  /* Required if module_formats is not 0. PTX ends in a zero byte that `bytes` does not count.
   * `origin` names the module in messages. Functions are destroyed before their module. */
  gpulib_status (*load_module)(void* device, int32_t format, const void* image, int64_t bytes,
                               const char* origin, void** module);
  void (*destroy_module)(void* module);
  /* Asked only of binary formats. Past the last kernel, the name is null. */
  gpulib_status (*describe_kernel)(void* module, int32_t index, gpulib_kernel_description* kernel);
  gpulib_status (*find_variable)(void* module, const char* name, gpulib_address* address,
                                 int64_t* bytes);
  gpulib_status (*load_function)(void* module, const char* name, void** function,
                                 gpulib_function_properties* properties);
  void (*destroy_function)(void* function);
  /* arguments[i] points to the bytes of parameter i. */
  gpulib_status (*launch)(void* function, const gpulib_launch* launch, void* const* arguments,
                          void* stream);

  /* Optional, all or none. Without them, every call above finishes its work before it returns. */
  gpulib_status (*create_stream)(void* device, void** stream);
  void (*destroy_stream)(void* stream);
  gpulib_status (*synchronize)(void* device, void* stream);                /* any time */
  gpulib_status (*record_event)(void* device, void* stream, void** event); /* makes the event */
  void (*destroy_event)(void* event);
  gpulib_status (*await_event)(void* device, void* stream, void* event);  /* the stream waits */
  gpulib_status (*poll_event)(void* event, int32_t wait, int32_t* done);  /* any time */
  gpulib_status (*elapsed)(void* start, void* end, double* milliseconds); /* both are done */

  /* Optional, one by one. */
  gpulib_status (*compact)(void* device, const gpulib_compaction* compaction);
  uint32_t (*features)(void* device); /* GPULIB_FEATURE bits */
} gpulib_plugin;

/* What gpulib offers a plugin; valid for the life of the process. */
typedef struct gpulib_services {
  uint32_t size;
  void (*count)(gpulib_counter counter);
} gpulib_services;

/* Called once. The table must live as long as the process. */
GPULIB_EXPORT const gpulib_plugin* gpulib_plugin_entry(const gpulib_services* services);

#ifdef __cplusplus
}
#endif
#endif
