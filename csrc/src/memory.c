#include "common.h"

/* The C libraries agree on no aligned allocator, so the byte before a block holds its shift. */
void *cdmcf_allocate(int64_t count, size_t size) {
    if (count < 0 || (uint64_t)count > (PTRDIFF_MAX - CDMCF_LINE) / size)
        return NULL;
    unsigned char *block = calloc((size_t)count * size + CDMCF_LINE, 1);
    if (!block)
        return NULL;
    unsigned char shift = (unsigned char)(CDMCF_LINE - (uintptr_t)block % CDMCF_LINE);
    block[shift - 1] = shift;
    return block + shift;
}

void cdmcf_release(void *memory) {
    unsigned char *aligned = memory;
    if (aligned)
        free(aligned - aligned[-1]);
}

void *cdmcf_reserve(void *memory, int64_t *capacity, int64_t needed, size_t size) {
    if (memory && needed <= *capacity)
        return memory;
    int64_t grown = CDMCF_MAX(needed, *capacity + *capacity / 2);
    void *moved = cdmcf_allocate(grown, size);
    if (!moved)
        return NULL;
    if (memory)
        memcpy(moved, memory, (size_t)*capacity * size);
    cdmcf_release(memory);
    *capacity = grown;
    return moved;
}
