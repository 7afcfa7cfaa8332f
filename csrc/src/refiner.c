/* Takes videos through a Refiner's model, a page at a time. */
#include "kernels.h"
#include "table.h"

#define FILL_DECAY 0.6 /* of an observed neighbour's weight, with each step */
#define FILL_PRIOR 1e-3

typedef struct {
    const cdmcf_refiner *model;
    const cdmcf_kernels *kernels;
    const cdmcf_table *scores;
    cdmcf_page page;
    int64_t capacity; /* in steps */
    uint8_t *missing;
    double *behind; /* two numbers a step */
} book;

static void book_free(const book *b) {
    cdmcf_release(b->page.logits);
    cdmcf_release(b->page.scratch);
    cdmcf_release(b->missing);
}

static bool make_room(book *b) {
    const cdmcf_refiner *model = b->model;
    const int64_t n_steps = b->page.n_steps;
    if (n_steps <= b->capacity)
        return true;
    book_free(b);
    b->capacity = b->capacity ? n_steps + n_steps / 2 : n_steps;
    const int64_t n_floats = model->method == CDMCF_METHOD_STACK
                                 ? cdmcf_stack_lay_out(model, b->capacity).size
                                 : cdmcf_smoother_lay_out(model, b->capacity).size;
    b->page.logits = cdmcf_allocate(b->capacity * (model->stride + 2), sizeof(double));
    b->page.scratch = cdmcf_allocate(n_floats, sizeof(float));
    b->missing = cdmcf_allocate(b->capacity, (size_t)model->stride);
    if (!b->page.logits || !b->page.scratch || !b->missing)
        return false;
    b->behind = b->page.logits + b->capacity * model->stride;
    return true;
}

/* A missing margin is the mean of the observed ones near it, or failing that its concept's. */
static void fill_concept(const book *b, int64_t first, int64_t n_steps, int64_t c) {
    const int64_t stride = b->model->stride;
    double *margins = b->page.logits + first * stride + c, sum = 0, mass = 0;
    const uint8_t *missing = b->missing + first * stride + c;
    for (int64_t t = 0; t < n_steps; t++) {
        b->behind[2 * t] = sum = FILL_DECAY * sum + (missing[t * stride] ? 0 : margins[t * stride]);
        b->behind[2 * t + 1] = mass = FILL_DECAY * mass + !missing[t * stride];
    }
    sum = mass = 0;
    for (int64_t t = n_steps - 1; t >= 0; t--) {
        sum = FILL_DECAY * sum + (missing[t * stride] ? 0 : margins[t * stride]);
        mass = FILL_DECAY * mass + !missing[t * stride];
        if (missing[t * stride])
            margins[t * stride] = (b->behind[2 * t] + sum + FILL_PRIOR * b->model->fill[c]) /
                                  (b->behind[2 * t + 1] + mass + FILL_PRIOR);
    }
}

static void fill_missing(const book *b) {
    const int64_t *starts = b->page.starts;
    for (int64_t v = 0; v < b->page.n_videos; v++)
        for (int64_t c = 0; c < b->model->n_concepts; c++)
            fill_concept(b, starts[v] - starts[0], starts[v + 1] - starts[v], c);
}

static cdmcf_status work_on_page(book *b, double *refined) {
    const cdmcf_refiner *model = b->model;
    cdmcf_page *page = &b->page;
    const int64_t width = model->n_concepts, stride = model->stride;
    for (int64_t t = 0; t < page->n_steps; t++) {
        double *row = page->logits + t * stride;
        memset(row + stride - CDMCF_LINE_FLOATS, 0, CDMCF_LINE_FLOATS * sizeof *row);
        cdmcf_table_read(b->scores, (page->starts[0] + t) * width, width, row);
    }
    page->missing = b->missing;
    if (!b->kernels->take_margins(model, page))
        return CDMCF_ERROR_SCORE;
    if (page->missing)
        fill_missing(b);
    for (int64_t t = 0; page->cues && t < page->n_steps; t++)
        for (int64_t c = 0; c < width; c++)
            page->cues[t * page->n_cues * width + c] = (float)page->logits[t * stride + c];
    if (page->n_cues != 1)
        (model->method == CDMCF_METHOD_STACK ? b->kernels->stack : b->kernels->smooth)(model, page);
    /* A file can hold numbers that no fit gives, and that overflow only in use. The check is on
     * bits so that it vectorises: the sum carries into the sign from an exponent of all ones. */
    uint64_t not_finite = 0;
    for (int64_t t = 0; refined && t < page->n_steps; t++) {
        for (int64_t c = 0; c < width; c++) {
            uint64_t bits;
            memcpy(&bits, page->logits + t * stride + c, sizeof bits);
            memcpy(refined + t * width + c, &bits, sizeof bits);
            not_finite |= (bits & INT64_MAX) + (UINT64_C(1) << 52);
        }
    }
    return not_finite >> 63 ? CDMCF_ERROR_DAMAGED_MODEL : CDMCF_OK;
}

cdmcf_status cdmcf_refiner_work(const void *untyped_job, const cdmcf_table *scores,
                                const cdmcf_videos *videos, const cdmcf_run *run, void *output,
                                cdmcf_outcome *outcomes) {
    (void)outcomes;
    const cdmcf_refiner_job *job = untyped_job;
    book b = {.model = job->model, .kernels = cdmcf_kernels_choose(run), .scores = scores};
    cdmcf_status status = b.kernels ? CDMCF_OK : CDMCF_ERROR_ISA;
    const int64_t *first = videos->starts, *last = first + videos->count;
    for (const int64_t *starts = first; starts < last && status == CDMCF_OK;
         starts += b.page.n_videos) {
        int64_t count = 1;
        while (starts + count < last && starts[count + 1] - starts[0] <= CDMCF_PAGE_STEPS)
            count++;
        const int64_t cells_before = (*starts - *first) * job->model->n_concepts;
        b.page.starts = starts;
        b.page.n_videos = count;
        b.page.n_steps = starts[count] - starts[0];
        b.page.n_cues = job->n_cues;
        b.page.cues = job->n_cues ? (float *)output + cells_before * job->n_cues : NULL;
        if (cdmcf_cancelled(run, (double)(*starts - *first) / (double)(*last - *first))) {
            status = CDMCF_ERROR_CANCELLED;
        } else if (!make_room(&b)) {
            status = CDMCF_ERROR_MEMORY;
        } else {
            const uint32_t mode = cdmcf_denormals_flush();
            status = work_on_page(&b, job->n_cues ? NULL : (double *)output + cells_before);
            cdmcf_denormals_restore(mode);
        }
    }
    book_free(&b);
    return status;
}
