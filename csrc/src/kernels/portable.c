/* One lane and a long unroll: loops that any compiler can vectorise by itself. */
#include "../kernels.h"

#define KERNELS cdmcf_kernels_portable
enum { LANES = 1, UNROLL = 32 };

typedef float vec;
#define v_load(from) (*(from))
#define v_store(to, a) (*(to) = (a))
#define v_set(a) (a)
#define v_add(a, b) ((a) + (b))
#define v_sub(a, b) ((a) - (b))
#define v_mul(a, b) ((a) * (b))
#define v_div(a, b) ((a) / (b))
#define v_fma(a, b, c) ((a) * (b) + (c))
#define v_abs fabsf
static inline vec v_max(vec a, vec b) { return a > b ? a : b; }
static inline vec v_if_ge(vec a, vec b, vec yes, vec no) { return a >= b ? yes : no; }

typedef uint64_t bytes;
static inline bytes b_load(const uint8_t *from) {
    bytes a;
    memcpy(&a, from, sizeof a);
    return a;
}
static inline void b_store(uint8_t *to, bytes a) { memcpy(to, &a, sizeof a); }
#define b_set(a) (UINT64_C(0x0101010101010101) * (a))
#define b_add(a, b) ((a) + (b))
#define b_and(a, b) ((a) & (b))
#define b_halve(a) ((a) >> 1)

#include "body.h"
