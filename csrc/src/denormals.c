/* The thread's treatment of denormals, which only x86 needs changed. */
#include "kernels.h"

#ifdef CDMCF_X86
#include <xmmintrin.h>

uint32_t cdmcf_denormals_flush(void) {
    const uint32_t flush_results = 1u << 15, flush_inputs = 1u << 6;
    uint32_t mode = _mm_getcsr();
    _mm_setcsr(mode | flush_results | flush_inputs);
    return mode;
}

void cdmcf_denormals_restore(uint32_t mode) { _mm_setcsr(mode); }
#else
uint32_t cdmcf_denormals_flush(void) { return 0; }

void cdmcf_denormals_restore(uint32_t mode) { (void)mode; }
#endif
