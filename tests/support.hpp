#pragma once

#include <boost/test/unit_test.hpp>
#include <filesystem>
#include <numeric>

#include "api/support/client.hpp"

namespace gpulib::test {

using namespace client;
namespace fs = std::filesystem;
using Floats = std::vector<float>;
using Ints = std::vector<int32_t>;

#ifdef GPULIB_SANITIZED
inline constexpr bool is_sanitized = true;
#else
inline constexpr bool is_sanitized = false;
#endif

fs::path build_folder();
fs::path source_folder();
std::string read_text(const fs::path& path);
/// Writes a file in a folder that is removed when the tests end.
fs::path write_temporary(const fs::path& name, std::string_view contents);

/// Conditions for a test to run; otherwise it is reported as skipped.
boost::unit_test::decorator::precondition needs_kernels();
boost::unit_test::decorator::precondition needs_toolkit();
boost::unit_test::decorator::precondition needs_gpu();

template <typename T>
std::vector<T> counting(size_t count, T first = 0) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// Whether `work` fails with this status and a message that has each of these parts.
boost::test_tools::predicate_result fails(gpulib_status status,
                                          std::initializer_list<std::string_view> parts,
                                          const std::function<void()>& work);

/// tests/data/scale.ptx, with no prototype unless one is given.
Handle scale_kernel(const char* prototype = nullptr);

}  // namespace gpulib::test

#define CHECK_FAILS(statement, status, ...) \
  BOOST_TEST(fails(GPULIB_ERROR_##status, {__VA_ARGS__}, [&] { statement; }))
#define CHECK_HOLDS(array, Type, ...) \
  BOOST_TEST(get<Type>(array) == (std::vector<Type>{__VA_ARGS__}), boost::test_tools::per_element())
