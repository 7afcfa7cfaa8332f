/* Takes videos through a Refiner's model, a page at a time. */
#include "../kernels.h"
#include "../table.h"

#define FILL_DECAY 0.6 /* of an observed neighbour's weight, with each step */
#define FILL_PRIOR 1e-3

enum { CACHED_CELLS = 1024 };

typedef struct {
    const cdmcf_format1 *model;
    const cdmcf_kernels *kernels;
    const cdmcf_table *scores;
    cdmcf_page page;
    int64_t capacity; /* in steps */
    uint8_t *missing;
    double *behind; /* two numbers a step */
} desk;

static void desk_free(const desk *d) {
    cdmcf_release(d->page.cells);
    cdmcf_release(d->page.scratch);
    cdmcf_release(d->page.exact);
    cdmcf_release(d->missing);
}

static bool make_room(desk *d) {
    const cdmcf_format1 *model = d->model;
    const int64_t n_steps = d->page.n_steps;
    if (n_steps <= d->capacity)
        return true;
    desk_free(d);
    d->capacity = d->capacity ? n_steps + n_steps / 2 : n_steps;
    const bool stacks = model->method == CDMCF_METHOD_STACK;
    const cdmcf_smoother_layout smoother = cdmcf_smoother_lay_out(model, d->capacity);
    const int64_t n_floats = stacks ? cdmcf_stack_lay_out(model, d->capacity).size : smoother.size;
    const int64_t n_cells = d->capacity * model->n_concepts + CDMCF_LINE_FLOATS;
    d->page.cells = cdmcf_allocate(n_cells + 2 * d->capacity, sizeof(double));
    d->page.scratch = cdmcf_allocate(n_floats, sizeof(float));
    d->page.exact =
        cdmcf_allocate(stacks ? 1 : smoother.length * model->n_concepts, sizeof(double));
    d->missing = cdmcf_allocate(n_cells, 1);
    if (!d->page.cells || !d->page.scratch || !d->page.exact || !d->missing)
        return false;
    d->behind = d->page.cells + n_cells;
    return true;
}

/* A missing margin is the mean of the observed ones near it, or failing that its concept's. */
static void fill_concept(const desk *d, int64_t first, int64_t n_steps, int64_t c) {
    const int64_t stride = d->model->n_concepts;
    double *margins = d->page.cells + first * stride + c, sum = 0, mass = 0;
    const uint8_t *missing = d->missing + first * stride + c;
    for (int64_t t = 0; t < n_steps; t++) {
        d->behind[2 * t] = sum = FILL_DECAY * sum + (missing[t * stride] ? 0 : margins[t * stride]);
        d->behind[2 * t + 1] = mass = FILL_DECAY * mass + !missing[t * stride];
    }
    sum = mass = 0;
    for (int64_t t = n_steps - 1; t >= 0; t--) {
        sum = FILL_DECAY * sum + (missing[t * stride] ? 0 : margins[t * stride]);
        mass = FILL_DECAY * mass + !missing[t * stride];
        if (missing[t * stride])
            margins[t * stride] = (d->behind[2 * t] + sum + FILL_PRIOR * d->model->fill[c]) /
                                  (d->behind[2 * t + 1] + mass + FILL_PRIOR);
    }
}

static void fill_missing(const desk *d) {
    const int64_t *starts = d->page.starts;
    for (int64_t v = 0; v < d->page.n_videos; v++)
        for (int64_t c = 0; c < d->model->n_concepts; c++)
            fill_concept(d, starts[v] - starts[0], starts[v + 1] - starts[v], c);
}

static cdmcf_status work_on_page(desk *d, double *refined) {
    const cdmcf_format1 *model = d->model;
    cdmcf_page *page = &d->page;
    const int64_t width = model->n_concepts, n_cells = page->n_steps * width;
    bool any_missing = false;
    for (int64_t at = 0; at < n_cells; at += CACHED_CELLS) {
        const int64_t count = CDMCF_MIN(CACHED_CELLS, n_cells - at);
        cdmcf_table_read(d->scores, page->starts[0] * width + at, count, page->cells + at);
        if (!d->kernels->take_margins(model, page->cells + at, count, d->missing + at,
                                      &any_missing))
            return CDMCF_ERROR_SCORE;
    }
    page->missing = any_missing ? d->missing : NULL;
    if (any_missing)
        fill_missing(d);
    for (int64_t t = 0; page->cues && t < page->n_steps; t++)
        for (int64_t c = 0; c < width; c++)
            page->cues[t * page->n_cues * width + c] = (float)page->cells[t * width + c];
    if (page->n_cues != 1)
        (model->method == CDMCF_METHOD_STACK ? d->kernels->stack : d->kernels->smooth)(model, page);
    /* A file can hold numbers that no fit gives, and that overflow only in use. */
    for (int64_t at = 0; refined && at < n_cells; at += CACHED_CELLS)
        if (!d->kernels->to_probabilities(page->cells + at, CDMCF_MIN(CACHED_CELLS, n_cells - at),
                                          refined + at))
            return CDMCF_ERROR_DAMAGED_MODEL;
    return CDMCF_OK;
}

cdmcf_status cdmcf_format1_work(const void *untyped_job, const cdmcf_table *scores,
                                const cdmcf_videos *videos, const cdmcf_run *run, void *output,
                                cdmcf_outcome *outcomes) {
    (void)outcomes;
    const cdmcf_format1_job *job = untyped_job;
    desk d = {.model = job->model, .kernels = cdmcf_kernels_choose(run), .scores = scores};
    cdmcf_status status = d.kernels ? CDMCF_OK : CDMCF_ERROR_ISA;
    const int64_t *first = videos->starts, *last = first + videos->count;
    for (const int64_t *starts = first; starts < last && status == CDMCF_OK;
         starts += d.page.n_videos) {
        int64_t count = 1;
        while (starts + count < last && starts[count + 1] - starts[0] <= CDMCF_PAGE_STEPS)
            count++;
        const int64_t cells_before = (*starts - *first) * job->model->n_concepts;
        d.page.starts = starts;
        d.page.n_videos = count;
        d.page.n_steps = starts[count] - starts[0];
        d.page.n_cues = job->n_cues;
        d.page.cues = job->n_cues ? (float *)output + cells_before * job->n_cues : NULL;
        if (cdmcf_cancelled(run, (double)(*starts - *first) / (double)(*last - *first))) {
            status = CDMCF_ERROR_CANCELLED;
        } else if (!make_room(&d)) {
            status = CDMCF_ERROR_MEMORY;
        } else {
            const uint32_t mode = cdmcf_denormals_flush();
            status = work_on_page(&d, job->n_cues ? NULL : (double *)output + cells_before);
            cdmcf_denormals_restore(mode);
        }
    }
    desk_free(&d);
    return status;
}
