/* The first and last steps of both models. They work in doubles, so that no two different scores
 * become a tie. */
#include "../table.h"
#include "page.h"

#define ONE_OFFSET 1e-8
#define LARGEST_MARGIN 1e15
#define FILL_DECAY 0.6 /* of an observed neighbour's weight, with each step */
#define FILL_PRIOR 1e-3

enum { PAGE_STEPS = 128 }; /* short videos share a page until it has this many */

/* False if a score is not allowed. */
static bool take_margins(const cdmcf_page *page, bool *any_missing) {
    const cdmcf_format1 *model = page->model;
    const int64_t n_cells = page->n_steps * model->n_concepts;
    double *x = page->cells;
    for (int64_t i = 0; i < n_cells; i++)
        page->missing[i] = isnan(x[i]);
    if (model->scale != CDMCF_SCALE_LOGIT)
        return page->kernels->to_logits(model->scale, model->offset, ONE_OFFSET, x, n_cells,
                                        any_missing);
    for (int64_t i = 0; i < n_cells; i++) {
        if (isinf(x[i]))
            return false;
        *any_missing |= page->missing[i];
        x[i] = CDMCF_MAX(CDMCF_MIN(x[i], LARGEST_MARGIN), -LARGEST_MARGIN);
    }
    return true;
}

typedef struct {
    double sum, mass;
} observed;

static observed observe(const cdmcf_page *page, int64_t cell, observed earlier, bool same_video) {
    const double kept = same_video ? FILL_DECAY : 0;
    return (observed){kept * earlier.sum + (page->missing[cell] ? 0 : page->cells[cell]),
                      kept * earlier.mass + !page->missing[cell]};
}

/* A missing margin is the mean of the observed ones near it, or failing that its concept's. */
static bool fill_missing(const cdmcf_page *page) {
    const int64_t n = page->model->n_concepts;
    observed *behind = cdmcf_allocate(page->n_steps, sizeof *behind);
    if (!behind)
        return false;
    for (int64_t c = 0; c < n; c++) {
        observed near = {0, 0};
        for (int64_t t = 0; t < page->n_steps; t++)
            behind[t] = near = observe(page, t * n + c, near, page->before[t] > 0);
        for (int64_t t = page->n_steps - 1; t >= 0; t--) {
            near = observe(page, t * n + c, near, page->after[t] > 0);
            if (page->missing[t * n + c])
                page->cells[t * n + c] =
                    (behind[t].sum + near.sum + FILL_PRIOR * page->model->fill[c]) /
                    (behind[t].mass + near.mass + FILL_PRIOR);
        }
    }
    cdmcf_release(behind);
    return true;
}

static cdmcf_status refine(const cdmcf_page *page, double *refined) {
    const cdmcf_format1 *model = page->model;
    const int64_t n = model->n_concepts, n_cells = page->n_steps * n;
    bool any_missing = false;
    if (!take_margins(page, &any_missing))
        return CDMCF_ERROR_SCORE;
    if (any_missing && !fill_missing(page))
        return CDMCF_ERROR_MEMORY;
    for (int64_t t = 0; t < page->n_steps; t++) {
        double *row = page->cells + t * n;
        for (int64_t c = 0; page->cues && c < n; c++)
            page->cues[t * page->n_cues * n + c] = (float)row[c];
        for (int64_t c = 0; c < n; c++)
            row[c] = model->slope[c] * row[c] + model->bias[c];
        squash(row, n);
    }
    const cdmcf_status status =
        model->method == CDMCF_METHOD_STACK ? cdmcf_stack_apply(page) : cdmcf_smoother_apply(page);
    if (status != CDMCF_OK || !refined)
        return status;
    /* A file can hold numbers that no fit gives, and that overflow only in use. */
    const bool finite = page->kernels->to_probabilities(page->cells, n_cells, refined);
    return finite ? CDMCF_OK : CDMCF_ERROR_DAMAGED_MODEL;
}

static cdmcf_status work_on_page(cdmcf_page page, const cdmcf_table *scores, const int64_t *starts,
                                 int64_t n_videos, double *refined) {
    page.n_steps = starts[n_videos] - starts[0];
    const int64_t n = page.model->n_concepts, n_cells = page.n_steps * n;
    cdmcf_scratch scratch = {0};
    page.before = cdmcf_scratch_add(&scratch, page.n_steps, sizeof(int64_t));
    page.after = cdmcf_scratch_add(&scratch, page.n_steps, sizeof(int64_t));
    page.cells = cdmcf_scratch_add(&scratch, n_cells, sizeof(double));
    page.missing = cdmcf_scratch_add(&scratch, n_cells, sizeof(bool));
    cdmcf_status status = CDMCF_ERROR_MEMORY;
    if (!scratch.failed) {
        for (int64_t v = 0, t = 0; v < n_videos; v++)
            for (int64_t row = starts[v]; row < starts[v + 1]; row++, t++) {
                page.before[t] = row - starts[v];
                page.after[t] = starts[v + 1] - 1 - row;
            }
        cdmcf_table_read(scores, starts[0] * n, n_cells, page.cells);
        const uint32_t mode = cdmcf_denormals_flush();
        status = refine(&page, refined);
        cdmcf_denormals_restore(mode);
    }
    cdmcf_scratch_release(&scratch);
    return status;
}

cdmcf_status cdmcf_format1_work(const void *untyped_job, const cdmcf_table *scores,
                                const cdmcf_videos *videos, const cdmcf_run *run, void *output,
                                cdmcf_outcome *outcomes) {
    (void)outcomes;
    const cdmcf_format1_job *job = untyped_job;
    cdmcf_page page = {job->model, cdmcf_kernels_choose(run), .n_cues = job->n_cues};
    cdmcf_status status = page.kernels ? CDMCF_OK : CDMCF_ERROR_ISA;
    const int64_t *starts = videos->starts, n_steps = starts[videos->count] - starts[0];
    for (int64_t v = 0, next = 1; v < videos->count && status == CDMCF_OK; v = next++) {
        while (next < videos->count && starts[next + 1] - starts[v] <= PAGE_STEPS)
            next++;
        const int64_t done = starts[v] - starts[0], cells_done = done * job->model->n_concepts;
        if (cdmcf_cancelled(run, (double)done / (double)n_steps))
            return CDMCF_ERROR_CANCELLED;
        page.cues = job->n_cues ? (float *)output + cells_done * job->n_cues : NULL;
        status = work_on_page(page, scores, starts + v, next - v,
                              job->n_cues ? NULL : (double *)output + cells_done);
    }
    return status;
}
