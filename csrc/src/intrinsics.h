/* What compilers spell differently. */
#ifndef CDMCF_INTRINSICS_H
#define CDMCF_INTRINSICS_H

#include "common.h"

#ifdef _MSC_VER
#include <intrin.h>
#endif

static inline void cdmcf_prefetch(const void *address) {
#if defined(__GNUC__) || defined(__clang__)
    __builtin_prefetch(address);
#elif defined(_M_X64)
    _mm_prefetch(address, _MM_HINT_T0);
#else
    (void)address;
#endif
}

static inline int cdmcf_lowest_bit(uint64_t word) {
#ifdef _MSC_VER
    unsigned long index;
    _BitScanForward64(&index, word);
    return (int)index;
#else
    return __builtin_ctzll(word);
#endif
}

static inline int32_t cdmcf_count_bits(uint64_t word) {
    const uint64_t each_byte = UINT64_C(0x0101010101010101);
    word -= word >> 1 & 0x55 * each_byte;
    word = (word & 0x33 * each_byte) + (word >> 2 & 0x33 * each_byte);
    return (int32_t)(((word + (word >> 4)) & 0x0f * each_byte) * each_byte >> 56);
}

#endif
