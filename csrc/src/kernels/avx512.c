#include "../kernels.h"

#ifdef CDMCF_X86
#include <immintrin.h>

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx512f,avx512dq,avx512bw,avx512vl,fma"))),    \
                             apply_to = function)
#elif defined(__GNUC__)
#pragma GCC target("avx512f,avx512dq,avx512bw,avx512vl,fma")
#endif

#define KERNELS cdmcf_kernels_avx512
#define HAS_FMA
enum { LANES = 16, UNROLL = 8 };

typedef __m512 vec;
#define v_load _mm512_loadu_ps
#define v_store _mm512_storeu_ps
#define v_set _mm512_set1_ps
#define v_add _mm512_add_ps
#define v_sub _mm512_sub_ps
#define v_mul _mm512_mul_ps
#define v_div _mm512_div_ps
#define v_max _mm512_max_ps
#define v_fma _mm512_fmadd_ps
#define v_abs _mm512_abs_ps
#define v_if_ge(a, b, yes, no) _mm512_mask_blend_ps(_mm512_cmp_ps_mask(a, b, _CMP_GE_OQ), no, yes)

typedef __m512i bytes;
#define b_load _mm512_loadu_si512
#define b_store _mm512_storeu_si512
#define b_set _mm512_set1_epi8
#define b_add _mm512_add_epi8
#define b_and _mm512_and_si512
#define b_halve(a) _mm512_srli_epi64(a, 1)

#include "body.h"

#if defined(__clang__)
#pragma clang attribute pop
#endif
#endif
