#pragma once

#include <array>
#include <cstdint>

// Element-wise formulas are written as plain scalar code and compiled once for each SIMD target
// that Highway dispatches to. No operation is fused or reordered, so every target gives the same
// bits. Kernels that reduce across lanes use Highway's operations instead.
namespace ulpgate {

// Work moves in strips of at most this many elements, so that several fit the L1 cache.
constexpr int64_t strip_length = 512;

template <class T>
struct alignas(64) StripOf : std::array<T, strip_length> {};

enum class SimdWidth : uint8_t { baseline, avx2, avx512 };
SimdWidth simd_width();

// GCC's partial redundancy elimination makes choices between booleans, which it cannot vectorise.
// Before version 12, this attribute would also turn contraction back on.
#if __GNUC__ >= 12
#define ULPGATE_SIMD_TARGET(isa) [[gnu::flatten, gnu::target(isa), gnu::optimize("no-tree-pre")]]
#else
#define ULPGATE_SIMD_TARGET(isa) [[gnu::flatten, gnu::target(isa)]]
#endif

#ifdef __x86_64__
template <class Body>
ULPGATE_SIMD_TARGET("avx2,bmi2")
void run_avx2(const Body& body) {
  body();
}

template <class Body>
ULPGATE_SIMD_TARGET("avx512f,avx512dq,avx512bw,avx512vl")
void run_avx512(const Body& body) {
  body();
}
#endif

// Runs `body`, and all that it inlines, on the widest target.
template <class Body>
void run_widest(const Body& body) {
#ifdef __x86_64__
  const SimdWidth width = simd_width();
  if (width == SimdWidth::avx512) return run_avx512(body);
  if (width == SimdWidth::avx2) return run_avx2(body);
#endif
  body();
}

// For use inside run_widest. No step may depend on another, and a step should read memory before it
// branches, or the loop stays scalar. `step` is copied so that what it
// captures by value stays in registers.
template <class Step>
void independent_loop(int64_t count, Step step) {
#ifndef __clang__
#pragma GCC ivdep
#endif
  for (int64_t i = 0; i < count; ++i) step(i);
}

template <class Step>
void simd_for(int64_t count, const Step& step) {
  run_widest([&] { independent_loop(count, step); });
}

}  // namespace ulpgate
