/* Which instruction set runs. */
#include "kernels.h"

#if defined(CDMCF_X86) && defined(_MSC_VER)
#include <intrin.h>

static bool has_all(uint64_t bits, uint64_t wanted) { return (bits & wanted) == wanted; }

static int32_t widest_isa(void) {
    const uint32_t fma_xsave_avx = 1u << 12 | 1u << 27 | 1u << 28, avx2 = 1u << 5;
    const uint32_t avx512_f_dq_cd_bw_vl = 1u << 16 | 1u << 17 | 1u << 28 | 1u << 30 | 1u << 31;
    int basic[4], extended[4];
    __cpuid(basic, 0);
    if (basic[0] < 7)
        return CDMCF_ISA_PORTABLE;
    __cpuid(basic, 1);
    __cpuidex(extended, 7, 0);
    if (!has_all((uint32_t)basic[2], fma_xsave_avx) || !has_all((uint32_t)extended[1], avx2))
        return CDMCF_ISA_PORTABLE;
    uint64_t saved_registers = _xgetbv(0);
    if (has_all(saved_registers, 0xe6) && has_all((uint32_t)extended[1], avx512_f_dq_cd_bw_vl))
        return CDMCF_ISA_AVX512;
    return has_all(saved_registers, 0x6) ? CDMCF_ISA_AVX2 : CDMCF_ISA_PORTABLE;
}
#elif defined(CDMCF_X86)
static int32_t widest_isa(void) {
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return CDMCF_ISA_PORTABLE;
    bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                  __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
    return avx512 ? CDMCF_ISA_AVX512 : CDMCF_ISA_AVX2;
}
#elif defined(CDMCF_ARM)
static int32_t widest_isa(void) { return CDMCF_ISA_NEON; }
#else
static int32_t widest_isa(void) { return CDMCF_ISA_PORTABLE; }
#endif

int32_t cdmcf_isa_resolve(int32_t isa) {
    int32_t widest = widest_isa();
    if (isa == CDMCF_ISA_BEST)
        return widest;
    bool implied = isa == CDMCF_ISA_AVX2 && widest == CDMCF_ISA_AVX512;
    return isa == widest || isa == CDMCF_ISA_PORTABLE || implied ? isa : -1;
}

const cdmcf_kernels *cdmcf_kernels_choose(const cdmcf_run *run) {
    switch (cdmcf_isa_resolve(cdmcf_isa_of(run))) {
    case CDMCF_ISA_PORTABLE:
        return &cdmcf_kernels_portable;
#ifdef CDMCF_X86
    case CDMCF_ISA_AVX2:
        return &cdmcf_kernels_avx2;
    case CDMCF_ISA_AVX512:
        return &cdmcf_kernels_avx512;
#endif
#ifdef CDMCF_ARM
    case CDMCF_ISA_NEON:
        return &cdmcf_kernels_neon;
#endif
    default:
        return NULL;
    }
}
