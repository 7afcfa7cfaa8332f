/* Cuts long videos into chunks, so that any method needs bounded memory and can share them. */
#ifndef CDMCF_CHUNKS_H
#define CDMCF_CHUNKS_H

#include "common.h"

/* A chunk with its overlaps is never cut again, so a caller may pass one as a video. */
enum { CDMCF_LONGEST_WHOLE = CDMCF_CHUNK_STEPS + 2 * CDMCF_CHUNK_OVERLAP };

typedef struct {
    /* Writes the rows of `videos`, the first at `output`. `outcomes` may be NULL. */
    cdmcf_status (*work)(const void *job, const cdmcf_table *scores, const cdmcf_videos *videos,
                         const cdmcf_run *run, void *output, cdmcf_outcome *outcomes);
    const void *job;
    int64_t row_size; /* bytes of output for each step */
    bool is_live;     /* then its memory is bounded already, and no video is cut */
} cdmcf_worker;

/* Writes the rows of `span`, the first at `output`. */
cdmcf_status cdmcf_chunks_run(const cdmcf_worker *worker, const cdmcf_table *scores,
                              const cdmcf_videos *videos, cdmcf_span span, const cdmcf_run *run,
                              void *output, cdmcf_outcome *outcomes);

static inline cdmcf_outcome cdmcf_outcomes_combine(cdmcf_outcome a, cdmcf_outcome b) {
    return (cdmcf_outcome){a.energy + b.energy, a.iterations + b.iterations,
                           a.evaluations + b.evaluations, CDMCF_MAX(a.stop, b.stop)};
}

#endif
