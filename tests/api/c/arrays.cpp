// What only the C API offers. The values of the operations are tested through Python.
#include <Random123/philox.h>

#include <cmath>

#include "tests/support.hpp"

using namespace gpulib::test;

namespace {

template <typename... Operands>
Handle affine(const char* name, const Operands&... operands) {
  const std::array values = {value(operands)...};
  return make(gpulib_affine, query<int32_t>(gpulib_find_operation, name), values.data());
}

Handle length_of(const Handle& x, const Handle& y) {
  return make(gpulib_sqrt, make(gpulib_add, make(gpulib_mult, x, x), make(gpulib_mult, y, y)));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(arrays)

BOOST_AUTO_TEST_CASE(an_expression_and_its_total_each_take_one_pass_and_agree_with_host) {
  const int count = 100003;
  const auto host = query<gpulib_device>(gpulib_open_device, "host");
  const Floats first = counting<float>(count), second = counting<float>(count, -777.5);
  const Handle x = put(first), y = put(second),
               reference = length_of(put(first, {}, host), put(second, {}, host));

  const int64_t before = counter(GPULIB_COUNT_PROGRAMS);
  const Floats lengths = get<float>(length_of(x, y));
  BOOST_TEST(counter(GPULIB_COUNT_PROGRAMS) == before + 1);
  const float total = get<float>(make(gpulib_total, length_of(x, y)))[0];
  BOOST_TEST(counter(GPULIB_COUNT_PROGRAMS) == before + 2);
  BOOST_TEST(lengths == get<float>(reference));
  BOOST_TEST(total == get<float>(make(gpulib_total, reference))[0]);
}

BOOST_AUTO_TEST_CASE(the_named_functions) {
  const Handle x = make(gpulib_findgen, 0, 3), two = put(Floats{2, 2, 2});
  CHECK_HOLDS(make(gpulib_sub, x, two), float, -2, -1, 0);
  CHECK_HOLDS(make(gpulib_div, x, two), float, 0, 0.5, 1);
  CHECK_HOLDS(zeros<int16_t>({2}), int16_t, 0, 0);
  BOOST_TEST(get<float>(make(gpulib_exp, x))[2] == std::exp(2.0F),
             boost::test_tools::tolerance(3e-7F));
  BOOST_TEST(get<float>(make(gpulib_sin, x))[2] == std::sin(2.0F),
             boost::test_tools::tolerance(3e-7F));
}

BOOST_AUTO_TEST_CASE(given_results_are_written_through_and_still_fuse) {
  const Handle x = put(Floats{1, 2, 3, 4});
  Handle z = zeros<float>({4});
  const Handle tail = make(gpulib_view, z, 2, 2, GPULIB_ROW_MAJOR);
  const int64_t before = counter(GPULIB_COUNT_PROGRAMS);
  check(gpulib_add(x, x, z.out()));
  check(gpulib_mult(z, x, z.out()));
  check(gpulib_sub(z, x, z.out()));
  CHECK_HOLDS(z, float, 1, 6, 15, 28);
  BOOST_TEST(counter(GPULIB_COUNT_PROGRAMS) == before + 1);
  CHECK_HOLDS(tail, float, 15, 28);

  Handle whole_numbers = zeros<int32_t>({4});
  check(gpulib_sqrt(z, whole_numbers.out()));
  CHECK_HOLDS(whole_numbers, int32_t, 1, 2, 3, 5);
  CHECK_FAILS(check(gpulib_sqrt(tail, z.out())), VALUE, "(2)", "(4)");
  CHECK_FAILS(check(gpulib_make_complex(x, x, z.out())), TYPE, "imaginary");
  CHECK_HOLDS(z, float, 1, 6, 15, 28);
}

BOOST_AUTO_TEST_CASE(a_result_may_be_the_input_of_any_operation) {
  Handle x = put(Floats{1, 2, 3, 4}, {2, 2});
  const Shape shifts = {0, 1};
  check(gpulib_shift(x, shifts.data(), 2, x.out()));
  CHECK_HOLDS(x, float, 2, 1, 4, 3);
  check(gpulib_matrix_multiply(x, true, x, false, x.out()));
  CHECK_HOLDS(x, float, 20, 14, 14, 10);
  check(gpulib_sort(x, -1, false, x.out()));
  CHECK_HOLDS(x, float, 14, 20, 10, 14);
}

BOOST_AUTO_TEST_CASE(an_upload_does_not_change_what_was_pending) {
  Handle a = put(Floats(4, 1));
  const Handle b = operate("add", a, 1);
  const Floats other(4, 7);
  const int64_t count = 4;
  check(gpulib_put(0, other.data(), GPULIB_FLOAT32, 1, &count, GPULIB_ROW_MAJOR, a.out()));
  CHECK_HOLDS(b, float, 2, 2, 2, 2);
  CHECK_HOLDS(a, float, 7, 7, 7, 7);
}

BOOST_AUTO_TEST_CASE(affine_forms) {
  const Handle x = put(Floats{1, 4}), y = put(Floats{2, 8}), junk = put(Floats{NAN, INFINITY});
  CHECK_HOLDS(affine("add", 2, x, 3, y, 0.5), float, 8.5, 32.5);
  CHECK_HOLDS(affine("sub", 2, x, 3, y, 0), float, -4, -16);
  CHECK_HOLDS(affine("mult", 2, x, 1, y, 1), float, 5, 65);
  CHECK_HOLDS(affine("div", 3, x, 2, y, 1), float, 1.75, 1.75);
  CHECK_HOLDS(affine("sqrt", 2, 5, x, -4, 10), float, 12, 18);
  CHECK_HOLDS(affine("add", 0, junk, 0, junk, 3), float, 3, 3);
  CHECK_FAILS(affine("add", 1, 2, 3, y, 4), TYPE, "operand 2");
}

BOOST_AUTO_TEST_CASE(column_major_order) {
  const Shape shape = {2, 3}, wide = {3, 2};
  const Ints data = counting<int32_t>(6);
  const Handle x =
      make(gpulib_put, 0, data.data(), GPULIB_INT32, 2, shape.data(), GPULIB_COLUMN_MAJOR);
  CHECK_HOLDS(x, int32_t, 0, 2, 4, 1, 3, 5);
  const Handle doubled = operate("mult", x, 2);
  BOOST_TEST(query<gpulib_array_info>(gpulib_get_array_info, doubled).strides[0] == 1);
  Ints back(6);
  check(gpulib_get(doubled, back.data(), 24, GPULIB_COLUMN_MAJOR));
  BOOST_TEST(back == (Ints{0, 2, 4, 6, 8, 10}));
  CHECK_HOLDS(make(gpulib_reshape, x, 2, wide.data(), GPULIB_COLUMN_MAJOR, false), int32_t, 0, 3, 1,
              4, 2, 5);
  CHECK_HOLDS(make(gpulib_view, x, 1, 3, GPULIB_COLUMN_MAJOR), int32_t, 1, 2, 3);
  CHECK_HOLDS(make(gpulib_where, operate("gt", x, 2), GPULIB_COLUMN_MAJOR), int64_t, 3, 4, 5);
  CHECK_FAILS(make(gpulib_view, x, 1, 3, GPULIB_ROW_MAJOR), VALUE, "not packed");
  CHECK_FAILS(check(gpulib_get(x, back.data(), 23, GPULIB_ROW_MAJOR)), VALUE, "23", "24");
}

BOOST_AUTO_TEST_CASE(subarr_copies_in_flat_order_between_inclusive_bounds) {
  const Handle source = put(counting<int32_t>(9), {3, 3}), target = zeros<int32_t>({3, 3});
  const Shape rows = {1, 2, -1, -1}, columns = {-1, -1, 1, -1}, beyond = {0, 3, 0, 0};
  check(gpulib_subarr(source, rows.data(), target, columns.data(), GPULIB_ROW_MAJOR));
  CHECK_HOLDS(target, int32_t, 0, 3, 4, 0, 5, 6, 0, 7, 8);
  check(gpulib_subarr(source, rows.data(), target, columns.data(), GPULIB_COLUMN_MAJOR));
  CHECK_HOLDS(target, int32_t, 0, 3, 7, 0, 6, 5, 0, 4, 8);
  check(gpulib_subarr(source, rows.data(), source, columns.data(), GPULIB_ROW_MAJOR));
  CHECK_HOLDS(source, int32_t, 0, 3, 4, 3, 5, 6, 6, 7, 8);
  CHECK_FAILS(check(gpulib_subarr(source, beyond.data(), target, nullptr, GPULIB_ROW_MAJOR)), INDEX,
              "[0, 3]");
  CHECK_FAILS(check(gpulib_subarr(source, rows.data(), target, nullptr, GPULIB_ROW_MAJOR)), VALUE,
              "(2, 3)", "(3, 3)");
}

BOOST_AUTO_TEST_CASE(random_numbers_are_philox) {
  const int64_t count = 1000;
  const uint64_t seed = 0x0123456789ABCDEF, offset = (uint64_t{1} << 35) - 501;
  const Floats singles =
      get<float>(make(gpulib_randomu, 0, GPULIB_FLOAT32, 1, &count, seed, offset));
  const auto doubles =
      get<double>(make(gpulib_randomu, 0, GPULIB_FLOAT64, 1, &count, seed, offset));
  const auto word = [&](uint64_t index) -> uint64_t {
    const uint64_t block = index / 4;
    return r123::Philox4x32()({{uint32_t(block), uint32_t(block >> 32), 0, 0}},
                              {{uint32_t(seed), uint32_t(seed >> 32)}})[index % 4];
  };
  for (uint64_t i = 0; i < count; ++i) {
    BOOST_REQUIRE_EQUAL(singles[i], std::ldexp(word(offset + i) >> 8, -24));
    BOOST_REQUIRE_EQUAL(
        doubles[i],
        std::ldexp((word(2 * (offset + i) + 1) << 32 | word(2 * (offset + i))) >> 11, -53));
  }
}

BOOST_AUTO_TEST_CASE(impossible_shapes_are_refused) {
  CHECK_FAILS(zeros<float>({-1}), VALUE, "negative");
  CHECK_FAILS(zeros<float>({int64_t{1} << 40, int64_t{1} << 40}), VALUE, "too large");
  CHECK_FAILS(zeros<float>(Shape(33, 1)), VALUE, "limit is 32");
  CHECK_FAILS(make(gpulib_zeros, 0, 99, 0, nullptr), TYPE, "99");
}

BOOST_AUTO_TEST_SUITE_END()
