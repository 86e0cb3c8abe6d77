// Whole kernels, from nvcc's PTX, give the right results.
#include <cmath>

#include "tests/support.hpp"
#include "tools/bench/workloads.hpp"

using namespace gpulib::test;

namespace {

Handle seed(const char* name, const char* file = "seeds.ptx") {
  return load_function(load_module_file(build_folder() / "tests" / file), name);
}

template <typename T>
void check_nans(const char* name) {
  const Handle matrix = zeros<T>({5 * 7 + 1});
  execute(seed(name), launch_shape({2, 2}, {4, 4}), matrix, put(Ints{5, 7}));
  const std::vector<T> values = get<T>(matrix);
  BOOST_TEST(std::ranges::count_if(values, [](T value) { return std::isnan(value); }) == 35);
  BOOST_TEST(values.back() == 0);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(kernels, *needs_toolkit())

BOOST_AUTO_TEST_CASE(vector_add) {
  const Handle x = make(gpulib_findgen, 0, 20), sum = zeros<float>({20});
  execute(seed("vector_add"), launch_shape({1}, {256}), x, x, sum, 20);
  BOOST_TEST(get<float>(sum) == get<float>(operate("mult", x, 2)));
}

BOOST_AUTO_TEST_CASE(add_constant) {
  const Handle x = put(counting<float>(1000));
  execute(seed("add_constant"), launch_shape({8}, {128}), x, 2.5, 1000);
  BOOST_TEST(get<float>(x) == counting<float>(1000, 2.5));
}

BOOST_AUTO_TEST_CASE(both_instances_of_a_template) {
  check_nans<float>("get_nans<float>");
  check_nans<double>("_Z8get_nansIdEvPT_PKi");
}

BOOST_AUTO_TEST_CASE(square) {
  const Handle squares = zeros<float>({64});
  execute(seed("square"), launch_shape({1}, {64}), squares, put(counting<float>(64)));
  const Floats values = get<float>(squares);
  for (int i = 0; i < 64; ++i) BOOST_TEST(values[i] == i * i);
}

BOOST_AUTO_TEST_CASE(shared_memory) {
  const int count = 1 << 20;
  const Handle out = zeros<int32_t>({count});
  execute(seed("times_ten"), launch_shape({count / 1024}, {1024}), put(counting<int32_t>(count)),
          out);
  Ints expected = counting<int32_t>(count);
  for (int32_t& value : expected) value *= 10;
  BOOST_TEST((get<int32_t>(out) == expected));
}

BOOST_AUTO_TEST_CASE(the_benchmark_kernels) {
  for (const auto& [name, make_workload] : gpulib::bench::kernel_cases()) {
    const gpulib::bench::Workload workload = make_workload(false);
    const gpulib::bench::LoadedWorkload loaded(
        workload, source_folder() / "tools/bench/kernels" / (name + std::string(".cu")));
    loaded.run();
    BOOST_TEST(workload.is_right([&](size_t position) { return loaded.download(position); }), name);
  }
}

BOOST_AUTO_TEST_CASE(machine_code_loads_only_on_a_gpu) {
  if (device_info().properties.mode != GPULIB_MODE_GPU) {
    CHECK_FAILS(seed("square", "seeds.fatbin"), UNSUPPORTED, "PTX or CUDA C++");
    return;
  }
  const Handle x = put(Floats{1, 2});
  execute(seed("add_constant", "seeds.fatbin"), launch_shape({1}, {2}), x, 1, 2);
  execute(seed("vector_add", "seeds.fatbin"), launch_shape({1}, {2}), x, x, x, 2);
  CHECK_HOLDS(x, float, 4, 6);
  CHECK_FAILS(execute(seed("vector_add", "seeds.fatbin"), launch_shape({1}, {2}), x, x, x), TYPE,
              "takes 4");
  if (device_info().properties.compute_capability == 90) {
    execute(seed("square", "seeds.cubin"), launch_shape({1}, {2}), x, x);
    CHECK_HOLDS(x, float, 16, 36);
  } else {
    CHECK_FAILS(seed("square", "seeds.cubin"), COMPILE, "no valid code");
  }
  for (const char* file : {"seeds.fatbin", "seeds.cubin"})
    CHECK_FAILS(load_module(read_text(build_folder() / "tests" / file).substr(0, 500)), COMPILE,
                "cut short");
}

BOOST_AUTO_TEST_SUITE_END()
