// Loading PTX, and the checks on a launch. None of this needs the CUDA Toolkit.
#include "tests/support.hpp"

using namespace gpulib::test;

namespace {

constexpr const char* scale_prototype = "float*, const float*, float, int";
const gpulib_launch one_block = launch_shape({1}, {32});

std::string scale_text() { return read_text(source_folder() / "tests/data/scale.ptx"); }

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

bool doubles(const Handle& kernel) {
  const Handle x = put(Floats{1, 2});
  execute(kernel, one_block, x, x, 2.0, 2);
  return get<float>(x) == Floats{2, 4};
}

std::string signature_from(const char* prototype) {
  const Handle kernel = scale_kernel(prototype);
  return query<gpulib_function_info>(gpulib_get_function_info, kernel).signature;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(launches, *needs_kernels())

BOOST_AUTO_TEST_CASE(each_mistake_names_its_cause_and_the_next_call_works) {
  CHECK_FAILS(load_module_file("/no/such/file.ptx"), FILE, "/no/such/file.ptx", "No such file");
  CHECK_FAILS(load_module_file(source_folder()), FILE, "directory");
  CHECK_FAILS(load_module(scale_text().substr(0, 400)), COMPILE, "line", "end of the PTX");
  CHECK_FAILS(load_function(load_module(replaced(scale_text(), "mul.f32", "mull.f32"))), COMPILE,
              "line 25", "mull");
  CHECK_FAILS(load_function(load_module(scale_text()), "scael"), NAME, "scael", "scale(");
  const Handle x = put(Floats{1}), kernel = scale_kernel();
  CHECK_FAILS(execute(kernel, one_block, x, x, 2.0), TYPE, "takes 4", "3 were given");
  CHECK_FAILS(execute(kernel, one_block, x, x, 2.0, 1, 1), TYPE, "takes 4", "5 were given");
  CHECK_FAILS(execute(x, one_block), HANDLE, "an array", "a function");
  BOOST_TEST(doubles(kernel));
}

BOOST_AUTO_TEST_CASE(ptx_as_people_save_it) {
  const std::string plain = scale_text();
  CHECK_FAILS(load_module(replaced(plain, "\n", "\r")), FILE, "CR alone");
  for (const std::string& text : {replaced(plain, "\n", "\r\n"), "\xEF\xBB\xBF" + plain,
                                  "// caf\xE9\n" + plain, plain + '\0'}) {
    BOOST_TEST(doubles(load_function(load_module(text))));
    BOOST_TEST(doubles(
        load_function(load_module_file(write_temporary("dossier d'été/mon noyau.txt", text)))));
  }
  CHECK_FAILS(load_module_file(write_temporary("wide.ptx", std::string("\xFF\xFE.\0v\0", 6))), FILE,
              "UTF-16");
}

BOOST_AUTO_TEST_CASE(prototypes_in_their_many_forms) {
  const std::string usual = "scale(float*, const float*, float, int)";
  for (const char* prototype :
       {"float *,const float *,float,int", "(float* out, const float* in, float a, int n)",
        "float out[], float const* __restrict__ in, const float /* a, b */ a, int n = 4",
        "// __global__ void scale(int)\nextern \"C\" __global__ void __launch_bounds__(256, 2) "
        "scale(float* const out, const float in[16], float, int);",
        "__global__ void other(double);\r\n__global__ void scale(float*, const float*, float, "
        "int)"}) {
    BOOST_TEST(signature_from(prototype) == usual);
  }
  const Handle kernel = scale_kernel(
      "typedef float real; using index = unsigned int; void scale(real* out, const real* in, real "
      "a, index n);");
  const auto info = query<gpulib_function_info>(gpulib_get_function_info, kernel);
  BOOST_TEST((info.entry_point == std::string("scale") && info.input_count == 4 &&
              info.output_count == 1 && info.max_threads_per_block == 1024));
  const auto parameter = [&](int index) {
    const auto found = query<gpulib_parameter_info>(gpulib_get_parameter_info, kernel, index);
    return Ints{found.kind, found.dtype, found.is_output};
  };
  BOOST_TEST(parameter(0) == (Ints{GPULIB_PARAMETER_VECTOR, GPULIB_FLOAT32, 1}));
  BOOST_TEST(parameter(1) == (Ints{GPULIB_PARAMETER_VECTOR, GPULIB_FLOAT32, 0}));
  BOOST_TEST(parameter(3) == (Ints{GPULIB_PARAMETER_SCALAR, GPULIB_UINT32, 0}));
  BOOST_TEST(signature_from("size_t, unsigned long long, float, uint32_t") ==
             "scale(size_t, unsigned long long, float, uint32_t)");
}

BOOST_AUTO_TEST_CASE(a_prototype_must_fit_the_ptx) {
  CHECK_FAILS(scale_kernel("real*, const real*, real, int"), COMPILE, "'real'");
  CHECK_FAILS(scale_kernel("int, const float*, float, int"), TYPE, "parameter 1", "'int'",
              "64-bit");
  CHECK_FAILS(scale_kernel("float*, const float*, int, int"), TYPE, "parameter 3", "float");
  CHECK_FAILS(scale_kernel("float*, float*"), TYPE, "2 parameters", "has 4");
}

BOOST_AUTO_TEST_CASE(arguments_are_converted_or_refused) {
  const Handle kernel = scale_kernel(scale_prototype), x = put(Floats{1, 2});
  execute(kernel, one_block, x, x, 3, 2.0);
  CHECK_FAILS(execute(kernel, one_block, x, x, 2.0, int64_t{1} << 31), RANGE, "argument 4", "int",
              "2147483648");
  CHECK_FAILS(execute(kernel, one_block, x, x, 2.0, 1.5), RANGE, "argument 4", "1.5");
  CHECK_FAILS(execute(kernel, one_block, x, put(std::vector<double>{1, 2}), 2.0, 2), TYPE,
              "argument 2", "const float*", "float64");
  CHECK_FAILS(execute(kernel, one_block, 7, x, 2.0, 2), TYPE, "argument 1", "the number 7");
  CHECK_FAILS(execute(kernel, one_block, x, x, x, 2), TYPE, "argument 3", "an array");
  CHECK_FAILS(execute(scale_kernel(), one_block, x, x, 2.0, int64_t{1} << 32), RANGE, "argument 4");
  CHECK_HOLDS(x, float, 3, 6);
  execute(kernel, one_block, x, x, make(gpulib_total, x), 2);
  CHECK_HOLDS(x, float, 27, 54);
}

BOOST_AUTO_TEST_CASE(a_write_settles_what_reads_the_array) {
  for (const char* prototype : {scale_prototype, ""}) {
    const Handle a = put(Floats(4, 1)), b = operate("add", a, 1);
    execute(scale_kernel(prototype), one_block, a, a, 5, 4);
    CHECK_HOLDS(b, float, 2, 2, 2, 2);
    CHECK_HOLDS(a, float, 5, 5, 5, 5);
  }
}

BOOST_AUTO_TEST_CASE(views_are_seen_packed_and_written_through) {
  const Handle kernel = scale_kernel(scale_prototype), matrix = put(counting<float>(6), {2, 3}),
               parent = zeros<float>({12});
  const gpulib_range every_other{1, 6, 2};
  execute(kernel, one_block, make(gpulib_slice, parent, &every_other, 1),
          make(gpulib_transpose, matrix, nullptr, 0), 1, 5);
  CHECK_HOLDS(parent, float, 0, 0, 0, 3, 0, 1, 0, 4, 0, 2, 0, 0);
  execute(kernel, one_block, make(gpulib_view, parent, 10, 2, GPULIB_ROW_MAJOR),
          make(gpulib_view, matrix, 4, 2, GPULIB_ROW_MAJOR), 1, 2);
  CHECK_HOLDS(parent, float, 0, 0, 0, 3, 0, 1, 0, 4, 0, 2, 4, 5);
}

BOOST_AUTO_TEST_CASE(launch_limits) {
  const Handle kernel = scale_kernel(), x = put(Floats{1});
  const auto launch = [&](const gpulib_launch& shape) { execute(kernel, shape, x, x, 1.0, 0); };
  CHECK_FAILS(launch(launch_shape({1}, {1025})), VALUE, "block", "1024");
  CHECK_FAILS(launch(launch_shape({1}, {32, 32, 2})), VALUE, "2048 threads", "1024");
  CHECK_FAILS(launch(launch_shape({1}, {1, 1, 65})), VALUE, "z", "64");
  CHECK_FAILS(launch(launch_shape({1, 65536}, {1})), VALUE, "grid", "65535");
  CHECK_FAILS(launch(launch_shape({-1}, {1})), VALUE, "(-1, 1, 1)");
  CHECK_FAILS(launch(launch_shape({1}, {1}, 1 << 20)), VALUE, "maximum",
              std::to_string(device_info().properties.max_shared_bytes));
  CHECK_HOLDS(
      make(gpulib_total,
           operate("add", make(gpulib_transpose, zeros<float>({100000, 2, 2}), nullptr, 0), 1)),
      float, 400000);
}

BOOST_AUTO_TEST_CASE(ptx_newer_than_the_driver, *needs_gpu()) {
  CHECK_FAILS(load_module(replaced(scale_text(), ".version 7.0", ".version 9.9")), UNSUPPORTED,
              "9.9", "CUDA 1", "Update the driver");
}

BOOST_AUTO_TEST_SUITE_END()
