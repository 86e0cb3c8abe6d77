/* Types shared by programs (gpulib.h) and plugins (gpulib_plugin.h).
 * Enumerations cross the boundary as int32_t, and their values never change. */
#ifndef GPULIB_TYPES_H
#define GPULIB_TYPES_H

#include <stdint.h>

#define GPULIB_EXPORT __attribute__((visibility("default")))

typedef int32_t gpulib_status;
enum {
  GPULIB_OK = 0,
  GPULIB_ERROR_VALUE = 1,   /* an argument has an unusable value or shape */
  GPULIB_ERROR_TYPE = 2,    /* an argument has the wrong element type or kind */
  GPULIB_ERROR_INDEX = 3,   /* an index or axis is out of range */
  GPULIB_ERROR_HANDLE = 4,  /* a handle is empty, freed or of another kind */
  GPULIB_ERROR_MEMORY = 5,  /* the device or the host is out of memory */
  GPULIB_ERROR_FILE = 6,    /* a file cannot be read or written */
  GPULIB_ERROR_NAME = 7,    /* no such kernel, variable or operation, or several */
  GPULIB_ERROR_COMPILE = 8, /* CUDA C++, PTX or a prototype is not valid */
  GPULIB_ERROR_BACKEND = 9, /* a backend, device or library is not available */
  GPULIB_ERROR_UNSUPPORTED = 10,
  GPULIB_ERROR_KERNEL = 11,      /* a kernel faulted; the device still works */
  GPULIB_ERROR_DEVICE_LOST = 12, /* the device is unusable until the process restarts */
  GPULIB_ERROR_CANCELLED = 13,
  GPULIB_ERROR_INTERNAL = 14, /* a bug in gpulib or in a plugin */
  GPULIB_ERROR_RANGE = 15     /* a number does not fit the type that it must have */
};

/* A boolean is one byte. A complex number is its real part, then its imaginary part. */
typedef int32_t gpulib_dtype;
enum {
  GPULIB_BOOL = 0,
  GPULIB_INT8 = 1,
  GPULIB_INT16 = 2,
  GPULIB_INT32 = 3,
  GPULIB_INT64 = 4,
  GPULIB_UINT8 = 5,
  GPULIB_UINT16 = 6,
  GPULIB_UINT32 = 7,
  GPULIB_UINT64 = 8,
  GPULIB_FLOAT32 = 9,
  GPULIB_FLOAT64 = 10,
  GPULIB_COMPLEX64 = 11,
  GPULIB_COMPLEX128 = 12,
  GPULIB_NO_DTYPE = -1 /* "the default" as an argument, "unknown" as a result */
};

enum { GPULIB_MAX_RANK = 32 };

/* How host data, or an array taken as flat, is ordered: last index fastest, or first. */
typedef int32_t gpulib_order;
enum { GPULIB_ROW_MAJOR = 0, GPULIB_COLUMN_MAJOR = 1 };

/* MIN and MAX propagate NaN, and ARGMIN and ARGMAX find it; the NAN kinds skip it. */
typedef int32_t gpulib_reduction;
enum {
  GPULIB_SUM,
  GPULIB_PRODUCT,
  GPULIB_MEAN,
  GPULIB_MIN,
  GPULIB_MAX,
  GPULIB_NANMIN,
  GPULIB_NANMAX,
  GPULIB_ARGMIN,
  GPULIB_ARGMAX,
  GPULIB_ALL,
  GPULIB_ANY,
  GPULIB_COUNT_NONZERO
};

/* What an index outside an axis means. */
typedef int32_t gpulib_index_mode;
enum {
  GPULIB_INDEX_CHECK, /* a negative index counts from the end; any other is an error */
  GPULIB_INDEX_CLIP,
  GPULIB_INDEX_WRAP
};

typedef int32_t gpulib_fft_kind;
enum { GPULIB_FFT_FORWARD, GPULIB_FFT_INVERSE, GPULIB_FFT_FROM_REAL, GPULIB_FFT_TO_REAL };

/* What a transform of N points is divided by. */
typedef int32_t gpulib_fft_scale;
enum { GPULIB_SCALE_NONE, GPULIB_SCALE_SQRT_N, GPULIB_SCALE_N };

/* `count` indices: start, start + step, ... The step may be negative. */
typedef struct gpulib_range {
  int64_t start, count, step;
} gpulib_range;

/* GPULib's init modes. */
enum { GPULIB_MODE_EMULATOR = -1, GPULIB_MODE_HOST = 0, GPULIB_MODE_GPU = 1 };

typedef struct gpulib_device_properties {
  char name[128];
  int32_t mode;
  int32_t host_addressable;   /* non-zero if device addresses are host pointers */
  int32_t compute_capability; /* 10 * major + minor; CUDA C++ is compiled for it */
  int32_t processors;
  int64_t memory_bytes;
  int64_t max_shared_bytes; /* per block, static and dynamic together */
  int64_t max_threads_per_block;
  int64_t max_block[3];
  int64_t max_grid[3];
} gpulib_device_properties;

/* Unused dimensions are 1. */
typedef struct gpulib_launch {
  int64_t grid[3];
  int64_t block[3];
  int64_t shared_bytes; /* dynamic shared memory per block */
} gpulib_launch;

/* Events counted since the library was loaded. */
typedef int32_t gpulib_counter;
enum {
  GPULIB_COUNT_COMPILATIONS = 0, /* runs of NVRTC, LLVM or the driver's compiler */
  GPULIB_COUNT_CACHE_HITS = 1,   /* compilations that the disk cache saved */
  GPULIB_COUNT_PROGRAMS = 2,     /* passes over memory by array programs */
  GPULIB_COUNT_LAUNCHES = 3,     /* launches of custom kernels */
  GPULIB_COUNT_FALLBACKS = 4     /* array operations that a device left to `host` */
};

#endif
