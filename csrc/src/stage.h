/* Lets one part of a call report its progress as a share of the whole call. */
#ifndef CDMCF_STAGE_H
#define CDMCF_STAGE_H

#include "common.h"

typedef struct {
    const cdmcf_run *whole;
    int64_t before, size, total; /* work in any unit: before the stage, in it, and in the call */
} cdmcf_stage;

static inline int32_t cdmcf_stage_report(void *user, double done) {
    const cdmcf_stage *stage = user;
    const double work = (double)stage->before + done * (double)stage->size;
    return cdmcf_cancelled(stage->whole, work / (double)stage->total);
}

/* `stage` must outlive the result. */
static inline cdmcf_run cdmcf_stage_run(cdmcf_stage *stage) {
    return (cdmcf_run){cdmcf_isa_of(stage->whole), cdmcf_stage_report, stage};
}

#endif
