#include "../kernels.h"

#ifdef CDMCF_X86
#include <immintrin.h>

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
#elif defined(__GNUC__)
#pragma GCC target("avx2,fma")
#endif

#define KERNELS cdmcf_kernels_avx2
#define HAS_FMA
enum { LANES = 8, UNROLL = 8 };

typedef __m256 vec;
#define v_load _mm256_loadu_ps
#define v_store _mm256_storeu_ps
#define v_set _mm256_set1_ps
#define v_add _mm256_add_ps
#define v_sub _mm256_sub_ps
#define v_mul _mm256_mul_ps
#define v_div _mm256_div_ps
#define v_max _mm256_max_ps
#define v_fma _mm256_fmadd_ps
#define v_abs(a) _mm256_andnot_ps(_mm256_set1_ps(-0.0f), a)
#define v_if_ge(a, b, yes, no) _mm256_blendv_ps(no, yes, _mm256_cmp_ps(a, b, _CMP_GE_OQ))

typedef __m256i bytes;
#define b_load(from) _mm256_loadu_si256((const __m256i *)(from))
#define b_store(to, a) _mm256_storeu_si256((__m256i *)(to), a)
#define b_set _mm256_set1_epi8
#define b_add _mm256_add_epi8
#define b_and _mm256_and_si256
#define b_halve(a) _mm256_srli_epi64(a, 1)

#include "body.h"

#if defined(__clang__)
#pragma clang attribute pop
#endif
#endif
