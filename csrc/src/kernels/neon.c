#include "../kernels.h"

#ifdef CDMCF_ARM
#include <arm_neon.h>

#define KERNELS cdmcf_kernels_neon
#define HAS_FMA
enum { LANES = 4, UNROLL = 8 };

typedef float32x4_t vec;
#define v_load vld1q_f32
#define v_store vst1q_f32
#define v_set vdupq_n_f32
#define v_add vaddq_f32
#define v_sub vsubq_f32
#define v_mul vmulq_f32
#define v_div vdivq_f32
#define v_max vmaxq_f32
#define v_fma(a, b, c) vfmaq_f32(c, a, b)
#define v_abs vabsq_f32
#define v_if_ge(a, b, yes, no) vbslq_f32(vcgeq_f32(a, b), yes, no)

typedef uint8x16_t bytes;
#define b_load vld1q_u8
#define b_store vst1q_u8
#define b_set vdupq_n_u8
#define b_add vaddq_u8
#define b_and vandq_u8
#define b_halve(a) vshrq_n_u8(a, 1)

#include "body.h"
#endif
