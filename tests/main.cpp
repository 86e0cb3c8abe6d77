// Runs the tests on the backend that GPULIB_BACKEND names.
#define BOOST_TEST_MODULE gpulib
#define BOOST_TEST_ALTERNATIVE_INIT_API
#define BOOST_TEST_NO_MAIN
#include <gpulib.h>

#include <boost/test/included/unit_test.hpp>

int main(int argc, char** argv) {
  constexpr int skipped = 77;
  // A machine may lack a GPU, but any other backend that fails to start is a failure.
  if (gpulib_init(nullptr) != GPULIB_OK) {
    std::cout << gpulib_last_error() << '\n';
    const char* backend = std::getenv("GPULIB_BACKEND");
    return backend && std::string_view(backend) == "cuda" ? skipped : 1;
  }
  namespace unit = boost::unit_test;
  const int status = unit::unit_test_main(init_unit_test, argc, argv);
  const unit::test_results& results =
      unit::results_collector.results(unit::framework::master_test_suite().p_id);
  return results.p_assertions_passed + results.p_assertions_failed == 0 &&
                 results.p_test_cases_skipped > 0
             ? skipped
             : status;
}
