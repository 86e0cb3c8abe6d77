/* Runs a custom kernel and a fused expression on the default device, checks them and times them. */
#include <gpulib.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { COUNT = 1 << 24, THREADS = 256, REPEATS = 5 };

/* y[i] = a * x[i], as PTX, so that the demo needs no CUDA Toolkit. */
static const char scale_ptx[] =
    ".version 7.0\n.target sm_75\n.address_size 64\n"
    ".visible .entry scale(.param .u64 y, .param .u64 x, .param .f32 a, .param .u32 n) {\n"
    "  .reg .pred %outside; .reg .u32 %i, %n, %size, %thread; .reg .u64 %x, %y; .reg .f32 %a, %v;\n"
    "  mov.u32 %i, %ctaid.x; mov.u32 %size, %ntid.x; mov.u32 %thread, %tid.x;\n"
    "  .reg .u32 %index; mad.lo.u32 %index, %i, %size, %thread;\n"
    "  ld.param.u32 %n, [n]; setp.ge.u32 %outside, %index, %n; @%outside ret;\n"
    "  ld.param.u64 %x, [x]; ld.param.u64 %y, [y]; ld.param.f32 %a, [a];\n"
    "  .reg .u64 %from, %to; mad.wide.u32 %from, %index, 4, %x; mad.wide.u32 %to, %index, 4, %y;\n"
    "  ld.global.f32 %v, [%from]; mul.rn.f32 %v, %a, %v; st.global.f32 [%to], %v;\n"
    "}\n";

static void check(gpulib_status status) {
  if (status == GPULIB_OK) return;
  fprintf(stderr, "demo: %s\n", gpulib_last_error());
  exit(EXIT_FAILURE);
}

static double now_in_milliseconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

struct job {
  gpulib_function scale;
  gpulib_array x, y, length;
};

static void run_kernel(struct job* job) {
  const gpulib_launch launch = {.grid = {COUNT / THREADS, 1, 1}, .block = {THREADS, 1, 1}};
  const gpulib_value arguments[] = {{.array = job->y},
                                    {.array = job->x},
                                    {.kind = GPULIB_VALUE_REAL, .real = 0.75},
                                    {.kind = GPULIB_VALUE_INTEGER, .integer = COUNT}};
  check(gpulib_execute_function(job->scale, &launch, arguments, 4, 0));
}

static void run_expression(struct job* job) {
  gpulib_array squares = 0;
  check(gpulib_mult(job->x, job->x, &job->length));
  check(gpulib_mult(job->y, job->y, &squares));
  check(gpulib_add(job->length, squares, &job->length));
  check(gpulib_sqrt(job->length, &job->length));
  check(gpulib_free(squares));
}

/* Times `step`, and checks that element i of its result is factor * i. */
static void show(const char* title, void (*step)(struct job*), struct job* job,
                 const gpulib_array* result, double factor) {
  double first = 0, best = INFINITY;
  for (int i = 0; i <= REPEATS; ++i) {
    const double start = now_in_milliseconds();
    step(job);
    check(gpulib_synchronize(0, NULL, 0));
    const double time = now_in_milliseconds() - start;
    if (i == 0) first = time;
    best = fmin(best, time);
  }
  static float values[COUNT];
  check(gpulib_get(*result, values, sizeof values, GPULIB_ROW_MAJOR));
  for (int i = 0; i < COUNT; ++i) {
    if (fabs(values[i] - factor * i) <= 1e-6 * i) continue;
    fprintf(stderr, "demo: %s gave %g for element %d, not %g\n", title, values[i], i, factor * i);
    exit(EXIT_FAILURE);
  }
  printf("%-36s correct  %8.3f ms  (first call %.0f ms)\n", title, best, first);
}

int main(void) {
  gpulib_device_info device;
  check(gpulib_get_device_info(0, &device));
  printf("Backend %s: %s, mode %d. Arrays of %d floats.\n", device.name, device.properties.name,
         device.properties.mode, COUNT);

  struct job job = {0};
  gpulib_module module = 0;
  check(gpulib_findgen(0, COUNT, &job.x));
  check(gpulib_copy(job.x, &job.y));
  check(gpulib_load_module(0, scale_ptx, -1, NULL, 0, &module));
  check(gpulib_load_function(module, "scale", "float*, const float*, float, unsigned", &job.scale));
  show("Custom kernel     y = 0.75 * x", run_kernel, &job, &job.y, 0.75);
  show("Fused expression  sqrt(x*x + y*y)", run_expression, &job, &job.length, 1.25);
  return 0;
}
