#include "api/cudart/fat_binary.hpp"

#include "tests/support.hpp"

using namespace gpulib::test;
using gpulib::cudart::find_ptx;

namespace {

std::string container() { return read_text(build_folder() / "tests/seeds.fatbin"); }

}  // namespace

BOOST_AUTO_TEST_SUITE(fat_binaries)

BOOST_AUTO_TEST_CASE(every_truncation_is_an_error) {
  const std::string whole = container();
  BOOST_TEST(find_ptx(whole, 80).value().text.contains(".entry"));
  for (size_t size = 0; size < whole.size(); ++size) {
    const std::vector<char> cut(whole.data(), whole.data() + size);
    BOOST_CHECK_THROW(find_ptx({cut.data(), size}, 80), std::runtime_error);
  }
}

BOOST_AUTO_TEST_CASE(a_wild_size_in_any_header_is_an_error) {
  const std::string whole = container();
  const auto number_at = [&](size_t at) { return *reinterpret_cast<const uint32_t*>(&whole[at]); };
  std::vector<size_t> sizes = {6, 8, 12};
  for (size_t entry = 16; entry < whole.size();
       entry += number_at(entry + 4) + number_at(entry + 8)) {
    sizes.insert(sizes.end(), {entry + 4, entry + 8, entry + 12});
    if (whole[entry] == 1) sizes.insert(sizes.end(), {entry + 16, entry + 56, entry + 60});
  }
  for (const size_t at : sizes) {
    BOOST_CHECK_THROW(find_ptx(std::string(whole).replace(at, 2, "\xF0\xFF"), 80),
                      std::runtime_error);
  }
}

BOOST_AUTO_TEST_SUITE_END()
