// Kernels from CUDA C++: names, signatures, headers and variables.
#include "tests/support.hpp"

using namespace gpulib::test;

namespace {

const gpulib_launch one_thread = launch_shape({1}, {1});

std::string signature(const Handle& function) {
  return query<gpulib_function_info>(gpulib_get_function_info, function).signature;
}

/// What a kernel that takes only a double* writes to it.
double result_of(const Handle& module, const char* name = nullptr) {
  const Handle out = zeros<double>({1});
  execute(load_function(module, name), one_thread, out);
  return get<double>(out)[0];
}

std::string writing(const std::string& expression) {
  return "__global__ void k(double* out) { *out = " + expression + "; }";
}

}  // namespace

BOOST_AUTO_TEST_SUITE(sources, *needs_toolkit())

BOOST_AUTO_TEST_CASE(names) {
  const Handle module = load_module(R"(
    __global__ void add(int*) {}
    __global__ void add2(int*, int) {}
    __global__ void f(float*) {}
    __global__ void f(double*) {}
    namespace ns { __global__ void k(const short*, unsigned long) {} }
    template <typename T, int N = 2> __global__ void g(T*, const T*, T) {})");
  BOOST_TEST(signature(load_function(module, "add")) == "add(int*)");
  BOOST_TEST(signature(load_function(module, "dd2")) == "add2(int*, int)");
  BOOST_TEST(signature(load_function(module, "ns::k")) == "ns::k(const short*, unsigned long)");
  BOOST_TEST(signature(load_function(module, "g<float>")) ==
             "g<float, 2>(float*, const float*, float)");
  BOOST_TEST(signature(load_function(module, "g<unsigned char, 3>")) ==
             "g<unsigned char, 3>(unsigned char*, const unsigned char*, unsigned char)");
  CHECK_FAILS(load_function(module, "f"), NAME, "f(float*)", "f(double*)");
  BOOST_TEST(signature(load_function(module, "f", "double* x")) == "f(double*)");
  BOOST_TEST(signature(load_function(module, "_Z1fPf")) == "f(float*)");
  BOOST_TEST(signature(load_function(module, "f(float*)")) == "f(float*)");
  CHECK_FAILS(load_function(module, "ad3"), NAME, "ad3", "add(int*)", "ns::k(");
  CHECK_FAILS(load_function(module), NAME, "several", "add2(");
  CHECK_FAILS(load_function(module, "g<nothing>"), COMPILE, "nothing");
  CHECK_FAILS(load_function(module, "g<int>; int x"), NAME, "not a kernel's name");
  CHECK_FAILS(load_function(load_module("template <class T> __global__ void g(T) {}")), NAME,
              "k<float>");
}

BOOST_AUTO_TEST_CASE(the_compiler_gives_extern_c_signatures) {
  const Handle module = load_module(R"(
    #define IN(name) const real* __restrict__ name
    typedef double real;
    enum Mode { slow, quick };
    extern "C" __global__ void first(IN(x), real* y, size_t n, bool flag, float2 z, Mode mode) { *y = *x + n + flag + z.y + mode; }
    extern "C" __global__ void second(void* p, float (*rows)[4], int** table) {})");
  const Handle first = load_function(module, "first"), x = put(std::vector<double>{1});
  BOOST_TEST(signature(first) ==
             "first(const double*, double*, unsigned long, bool, float2, Mode)");
  execute(first, one_thread, x, x, 10, 1,
          gpulib_value{.kind = GPULIB_VALUE_COMPLEX, .real = 0, .imaginary = 100}, 1);
  CHECK_HOLDS(x, double, 113);
  BOOST_TEST(signature(load_function(module, "second")) == "second(void*, float*, int**)");
  BOOST_TEST(
      signature(load_function(module, "first", "const real*, real*, size_t, bool, float2, int")) ==
      "first(const real*, real*, size_t, bool, float2, int)");
}

BOOST_AUTO_TEST_CASE(ptx_takes_its_signature_from_its_source_file) {
  const Handle module = load_module_file(build_folder() / "tests/seeds.ptx");
  const std::string source = source_folder() / "tests/data/seeds.cu";
  BOOST_TEST(signature(load_function(module, "vector_add", source.c_str())) ==
             "vector_add(const float*, const float*, float*, int)");
  BOOST_TEST(signature(load_function(module, "nansId", source.c_str())) ==
             "get_nans<double>(double*, const int*)");
  const fs::path with_main =
      write_temporary("whole.cu", read_text(source) + "\nint main() { return 0; }\n");
  BOOST_TEST(signature(load_function(module, "vector_add", with_main.c_str())) ==
             "vector_add(const float*, const float*, float*, int)");
}

BOOST_AUTO_TEST_CASE(structs_pass_by_size) {
  const Handle kernel =
      load_function(load_module("struct Pair { char c; double d; };\n__global__ void k(double* "
                                "out, Pair p, float3 v) { *out = p.c + p.d + v.x + v.z; }"));
  const struct {
    char c;
    double d;
  } pair{3, 0.5};
  const std::array<float, 3> vector = {10, 0, 200};
  const Handle out = zeros<double>({1});
  execute(kernel, one_thread, out, pair, vector);
  CHECK_HOLDS(out, double, 213.5);
  CHECK_FAILS(execute(kernel, one_thread, out, vector, vector), TYPE, "argument 2", "16 bytes",
              "12 bytes");
  CHECK_FAILS(execute(kernel, one_thread, out, pair, 1.0), TYPE, "argument 3", "float3");
}

BOOST_AUTO_TEST_CASE(the_usual_headers) {
  BOOST_TEST(
      result_of(load_module(
          "#include <stdio.h>\n#include <stdint.h>\n#include <math.h>\n#include "
          "<float.h>\n#include <limits.h>\n#include <stdlib.h>\n"
          "#include <assert.h>\n#include <cmath>\n#include <cstddef>\n#include <cuda_runtime.h>\n" +
          writing("int32_t(M_PI) + isnan(NAN) + (FLT_MAX < INFINITY) + std::sqrt(4.0) + "
                  "sizeof(std::uint64_t) + offsetof(float2, y)"))) == 19);
  BOOST_TEST(result_of(load_module(
                 "#include <stdint.h>\n#include <math.h>\n#include <cuda_fp16.h>\n#include "
                 "<cuComplex.h>\n#include <cooperative_groups.h>\n" +
                 writing("__half2float(__float2half(1.5f)) + cuCabs(make_cuDoubleComplex(3, 4)) + "
                         "cooperative_groups::this_thread_block().size()"))) == 7.5);
  BOOST_TEST(result_of(load_module("#include <cuda/std/limits>\n#include "
                                   "<cuda/std/complex>\n#include <stdint.h>\n#include <float.h>\n" +
                                   writing("cuda::std::numeric_limits<uint8_t>::max() + "
                                           "cuda::std::complex<double>(1, 2).imag()"))) == 257);
  CHECK_FAILS(load_module(writing("1") + "\nint main() { return 0; }"), COMPILE, "host code");
}

BOOST_AUTO_TEST_CASE(options_and_headers_beside_the_file) {
  write_temporary("mes noyaux é/near.h",
                  "\xEF\xBB\xBF#pragma once\r\nconstexpr int near = 1; // caf\xE9\r\n");
  const std::string folder =
      "-I" + write_temporary("far away/far.h", "#define FAR 20").parent_path().string();
  const fs::path path = write_temporary(
      "mes noyaux é/k.cu", "\xEF\xBB\xBF#include \"near.h\"\r\n#include <far.h> // caf\xE9\r\n" +
                               writing("near + FAR + GIVEN"));
  BOOST_TEST(result_of(load_module_file(path, {folder.c_str(), "-DGIVEN=300"})) == 321);
  CHECK_FAILS(load_module(writing("1"), {"--no-such-option"}), COMPILE, "--no-such-option");
}

BOOST_AUTO_TEST_CASE(errors_give_the_users_file_and_line) {
  CHECK_FAILS(load_module_file(write_temporary(
                  "brisé 1.cu", "\xEF\xBB\xBF\r\n\r\n\r\n\r\n\r\n\r\n" + writing("oops"))),
              COMPILE, "brisé 1.cu(7)", "oops");
}

BOOST_AUTO_TEST_CASE(large_dynamic_shared_memory_needs_no_extra_call) {
  const Handle kernel = load_function(load_module(R"(__global__ void k(int* out, int n) {
    extern __shared__ int cells[];
    for (int i = threadIdx.x; i < n; i += blockDim.x) cells[i] = i;
    __syncthreads();
    *out = cells[n - 1];
  })"));
  const Handle out = zeros<int32_t>({1});
  execute(kernel, launch_shape({1}, {64}, 65536), out, 16384);
  CHECK_HOLDS(out, int32_t, 16383);
}

BOOST_AUTO_TEST_CASE(variables_by_name_are_shared_by_all_instances) {
  const Handle module = load_module(R"(
    __constant__ double weights[4] = {1, 2};
    namespace ns { __device__ int calls = 40; }
    __global__ void plain(double* out) { *out = weights[0] + weights[1] + weights[3]; ++ns::calls; }
    template <int N> __global__ void times(double* out) { *out = N * weights[0]; ++ns::calls; })");
  BOOST_TEST(result_of(module, "plain") == 3);
  const double five = 5;
  check(gpulib_put_variable(module, "weights", &five, sizeof five));
  BOOST_TEST(result_of(module, "times<3>") == 15);
  BOOST_TEST(result_of(module, "plain") == 7);
  int calls = 0;
  check(gpulib_get_variable(module, "ns::calls", &calls, sizeof calls));
  BOOST_TEST(calls == 43);
  BOOST_TEST(query<int64_t>(gpulib_get_variable_size, module, "weights") == 32);
  CHECK_FAILS(check(gpulib_put_variable(module, "calls", &five, sizeof five)), VALUE, "4 bytes",
              "8 were");
  CHECK_FAILS(check(gpulib_put_variable(module, "wieghts", &five, sizeof five)), NAME, "wieghts",
              "weights");
}

BOOST_AUTO_TEST_SUITE_END()
