// The programs here also pass on NVIDIA's own runtime, which is what makes them a test.
#pragma once

#include <cstdio>
#include <cstdlib>

#define EXPECT(condition)                                                 \
  do {                                                                    \
    if (!(condition)) {                                                   \
      std::printf("%s:%d: failed: %s\n", __FILE__, __LINE__, #condition); \
      std::exit(1);                                                       \
    }                                                                     \
  } while (false)

#define GIVES(call, code)                                                   \
  do {                                                                      \
    const cudaError_t given = (call);                                       \
    if (given != (code))                                                    \
      std::printf("%s:%d: failed: %s gave %s\n", __FILE__, __LINE__, #call, \
                  cudaGetErrorName(given));                                 \
    cudaGetLastError();                                                     \
  } while (false)

#define OK(call) GIVES(call, cudaSuccess)
