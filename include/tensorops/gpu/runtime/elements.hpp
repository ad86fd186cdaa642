// Lets the vendors' narrow floats be element types. Their headers need not be included.
#pragma once

#include <tensorops/core/dtype.hpp>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the vendors' names
struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;
struct __hip_bfloat16;
struct hip_bfloat16;
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace tensorops::detail {

template <>
inline constexpr dtype float_class<__half> = dtype::f16;
template <>
inline constexpr dtype float_class<__nv_bfloat16> = dtype::bf16;
template <>
inline constexpr dtype float_class<__nv_fp8_e4m3> = dtype::f8_e4m3;
template <>
inline constexpr dtype float_class<__nv_fp8_e5m2> = dtype::f8_e5m2;
template <>
inline constexpr dtype float_class<__hip_bfloat16> = dtype::bf16;
template <>
inline constexpr dtype float_class<hip_bfloat16> = dtype::bf16;

} // namespace tensorops::detail
