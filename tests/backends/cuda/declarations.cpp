// The backend declares the driver API itself; this compares that with the Toolkit's headers.
#include "backends/cuda/driver.hpp"
// After ours, because cuda.h renames the functions with macros.
#include <cudaTypedefs.h>

#include <boost/test/unit_test.hpp>

namespace {

/// What the calling convention sees of each parameter.
template <typename Result, typename... Parameters>
std::vector<size_t> passing(Result (*)(Parameters...)) {
  return {sizeof(Result), (sizeof(Parameters) + (std::is_pointer_v<Parameters> ? 100 : 0))...};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(cuda_declarations)

BOOST_AUTO_TEST_CASE(match_the_toolkits) {
  using namespace gpulib::cuda;
#define CHECK_FUNCTION(name, version, ...)                                                       \
  BOOST_TEST(                                                                                    \
      passing(PFN_##name##_v##version{}) == passing(static_cast<int (*)(__VA_ARGS__)>(nullptr)), \
      #name);
  GPULIB_CUDA_FUNCTIONS(CHECK_FUNCTION)
#define CHECK_CONSTANT(name, vendor_name, value) BOOST_TEST(name == static_cast<int>(vendor_name));
  GPULIB_CUDA_CONSTANTS(CHECK_CONSTANT)
  BOOST_TEST(sizeof(PoolProperties) == sizeof(CUmemPoolProps));
  BOOST_TEST(offsetof(PoolProperties, location_type) == offsetof(CUmemPoolProps, location));
  BOOST_TEST(sizeof(LaunchAttribute) == sizeof(CUlaunchAttribute));
  BOOST_TEST(offsetof(LaunchAttribute, value) == offsetof(CUlaunchAttribute, value));
  BOOST_TEST(sizeof(LaunchConfig) == sizeof(CUlaunchConfig));
  BOOST_TEST(offsetof(LaunchConfig, attributes) == offsetof(CUlaunchConfig, attrs));
}

BOOST_AUTO_TEST_SUITE_END()
