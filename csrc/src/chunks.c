#include "chunks.h"

#include "stage.h"

typedef struct {
    const cdmcf_worker *worker;
    const cdmcf_table *scores;
    cdmcf_span span;
    char *output;
    const cdmcf_run *run;
    cdmcf_span current; /* the rows that the worker is busy with */
    char *spare;
    int64_t spare_rows;
} cutter;

static cdmcf_status work(cutter *c, cdmcf_videos videos, void *output, cdmcf_outcome *outcomes) {
    cdmcf_stage stage = {c->run, .before = c->current.first - c->span.first,
                         .size = c->current.last - c->current.first,
                         .total = c->span.last - c->span.first};
    const cdmcf_run run = cdmcf_stage_run(&stage);
    return c->worker->work(c->worker->job, c->scores, &videos, &run, output, outcomes);
}

static char *output_at(const cutter *c, int64_t row) {
    return c->output + (row - c->span.first) * c->worker->row_size;
}

static bool stays_whole(const cdmcf_worker *worker, int64_t length) {
    return worker->is_live || length <= CDMCF_LONGEST_WHOLE;
}

/* Each chunk is worked out with some of its neighbours' steps, which are then dropped. */
static cdmcf_status work_in_chunks(cutter *c, int64_t start, int64_t end, cdmcf_outcome *outcome) {
    const int64_t length = end - start;
    const int64_t count = stays_whole(c->worker, length) ? 1 : (length - 1) / CDMCF_CHUNK_STEPS + 1;
    const int64_t row_size = c->worker->row_size;
    for (int64_t k = 0; k < count; k++) {
        const int64_t first = start + length * k / count, last = start + length * (k + 1) / count;
        c->current = (cdmcf_span){CDMCF_MAX(first, c->span.first), CDMCF_MIN(last, c->span.last)};
        if (c->current.first >= c->current.last)
            continue;
        const int64_t bounds[] = {CDMCF_MAX(start, first - CDMCF_CHUNK_OVERLAP),
                                  CDMCF_MIN(end, last + CDMCF_CHUNK_OVERLAP)};
        char *spare =
            cdmcf_reserve(c->spare, &c->spare_rows, bounds[1] - bounds[0], (size_t)row_size);
        if (!spare)
            return CDMCF_ERROR_MEMORY;
        c->spare = spare;
        cdmcf_outcome part = {0};
        const cdmcf_status status = work(c, (cdmcf_videos){bounds, 1}, spare, &part);
        if (status != CDMCF_OK)
            return status;
        memcpy(output_at(c, c->current.first), spare + (c->current.first - bounds[0]) * row_size,
               (size_t)((c->current.last - c->current.first) * row_size));
        if (outcome)
            *outcome = cdmcf_outcomes_combine(*outcome, part);
    }
    return CDMCF_OK;
}

static bool is_one_piece(const cutter *c, const int64_t *start) {
    return start[0] >= c->span.first && start[1] <= c->span.last &&
           stays_whole(c->worker, start[1] - start[0]);
}

cdmcf_status cdmcf_chunks_run(const cdmcf_worker *worker, const cdmcf_table *scores,
                              const cdmcf_videos *videos, cdmcf_span span, const cdmcf_run *run,
                              void *output, cdmcf_outcome *outcomes) {
    cutter c = {.worker = worker, .scores = scores, .span = span, .output = output, .run = run};
    const int64_t *starts = videos->starts;
    if (outcomes)
        memset(outcomes, 0, (size_t)videos->count * sizeof *outcomes);
    cdmcf_status status = CDMCF_OK;
    for (int64_t v = 0; v < videos->count && status == CDMCF_OK;) {
        int64_t count = 0;
        while (v + count < videos->count && is_one_piece(&c, starts + v + count))
            count++;
        cdmcf_outcome *ends = outcomes ? outcomes + v : NULL;
        c.current = (cdmcf_span){starts[v], starts[v + count]};
        status = count > 0
                     ? work(&c, (cdmcf_videos){starts + v, count}, output_at(&c, starts[v]), ends)
                     : work_in_chunks(&c, starts[v], starts[v + 1], ends);
        v += CDMCF_MAX(1, count);
    }
    cdmcf_release(c.spare);
    return status;
}
