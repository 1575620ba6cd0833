// AscendC::Std and the type helpers, which are the host's own under the vendor's names.
#ifndef ACLSHIM_ASCENDC_STANDARD_H
#define ACLSHIM_ASCENDC_STANDARD_H

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "number.h"

namespace AscendC
{
namespace Std
{

using std::add_const, std::add_const_t, std::add_cv, std::add_cv_t;
using std::add_lvalue_reference, std::add_lvalue_reference_t;
using std::add_pointer, std::add_pointer_t, std::add_volatile, std::add_volatile_t;
using std::add_rvalue_reference, std::add_rvalue_reference_t;
using std::bool_constant, std::false_type, std::integral_constant, std::true_type;
using std::conditional, std::conditional_t, std::enable_if, std::enable_if_t;
using std::decay, std::decay_t, std::declval, std::forward, std::move;
using std::forward_as_tuple, std::get, std::make_tuple, std::tie, std::tuple;
using std::index_sequence, std::make_index_sequence;
using std::is_array, std::is_array_v, std::is_base_of, std::is_base_of_v;
using std::is_class, std::is_class_v, std::is_const, std::is_const_v;
using std::is_convertible, std::is_convertible_v, std::is_integral, std::is_integral_v;
using std::is_pointer, std::is_pointer_v, std::is_reference, std::is_reference_v;
using std::is_same, std::is_same_v, std::is_void, std::is_void_v;
using std::remove_const, std::remove_const_t, std::remove_cv, std::remove_cv_t;
using std::remove_pointer, std::remove_pointer_t, std::remove_volatile, std::remove_volatile_t;
using std::remove_reference, std::remove_reference_t;
using std::tuple_element, std::tuple_size, std::tuple_size_v;

template <size_t value>
using Int = integral_constant<size_t, value>;

template <typename T, T... values>
using IntegerSequence = std::integer_sequence<T, values...>;
template <typename T, T count>
using MakeIntegerSequence = std::make_integer_sequence<T, count>;

template <typename A, typename B>
using IsSame = is_same<A, B>;

template <typename T>
using remove_cvref_t = remove_cv_t<remove_reference_t<T>>;

template <typename...>
constexpr bool always_false_v = false;

template <typename T, typename... Choices>
constexpr bool is_one_of_v = (is_same_v<T, Choices> || ...);

template <typename T>
constexpr bool is_floating_point_v =
    std::is_floating_point_v<T> || is_one_of_v<remove_cv_t<T>, half, bfloat16_t>;
template <typename T>
struct is_floating_point : bool_constant<is_floating_point_v<T>> {
};

template <typename T>
struct is_tuple : false_type {
};
template <typename... Members>
struct is_tuple<tuple<Members...>> : true_type {
};
template <typename T>
constexpr bool is_tuple_v = is_tuple<remove_cvref_t<T>>::value;

template <typename A, typename B>
constexpr std::common_type_t<A, B> min(A a, B b)
{
    return b < a ? b : a;
}

template <typename A, typename B>
constexpr std::common_type_t<A, B> max(A a, B b)
{
    return a < b ? b : a;
}

} // namespace Std

using TrueType = std::true_type;
using FalseType = std::false_type;

template <bool condition, typename A, typename B>
struct Conditional : std::conditional<condition, A, B> {
};

template <typename T, typename... Choices>
constexpr bool SupportType()
{
    return Std::is_one_of_v<T, Choices...>;
}

template <typename T>
struct SizeOfBits : std::integral_constant<uint32_t, Shim::element_bits<T>> {
};

} // namespace AscendC
#endif
