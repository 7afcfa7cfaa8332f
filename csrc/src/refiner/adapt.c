/* Sets a Refiner's model from the scores that it will refine, and from any summary of labels. */
#include "adapt.h"
#include "../model.h"
#include "../stage.h"
#include "../table.h"
#include "fitted.h"

#define LONGEST_RUN 200.0 /* in steps; longer runs weigh the features no differently */
#define RUN_SHARE 6.0     /* the span of a run is its mean length over this */
#define LONG_SPAN 64.0    /* stands in for that without labels */
#define LIVE_SPAN 256.0   /* and for the video, with a delay */
#define LARGEST_STRENGTH 4.0
#define MODES_APART (-2.5) /* a dip so deep that the scores are left as they are, ties too */
#define NO_CEILING 1e30
#define UNKNOWN_RATE 0.01 /* of a concept with neither scores nor labels */

static const cdmcf_settings SETTINGS = {
    .fill_decay = 0.6,
    .fill_prior = 1e-3,
    .peak_decay = 0.8825, /* sqrt_p falls by e in 16 steps */
    .crowding_floor = 0.3,
    .position_steps = LIVE_SPAN,
    .markov_power = 0.6,
};

typedef struct {
    const cdmcf_adapt_options *options;
    cdmcf_sample sample;
    cdmcf_profile *profiles;
    cdmcf_links links;
    cdmcf_settings settings;
    cdmcf_pairs pairs;
    double *rows, *spare;
    void *decoder;
} adaptation;

static double dot(const double *coefficients, const double *statistics) {
    double sum = 0;
    for (int32_t k = 0; k < CDMCF_STATISTICS; k++)
        sum += coefficients[k] * statistics[k];
    return sum;
}

static bool knows_runs(const cdmcf_adapt_options *options) {
    return options->labels && options->labels->ends[0] >= 0;
}

static void weigh(const adaptation *a, int64_t c) {
    const cdmcf_adapt_options *options = a->options;
    const cdmcf_coefficients *fitted =
        knows_runs(options) ? &FITTED_WITH_LABELS : &FITTED_WITHOUT_LABELS;
    const cdmcf_coefficients *by = options->coefficients ? options->coefficients : fitted;
    cdmcf_profile *own = &a->profiles[c];
    const int64_t n = a->sample.n_concepts;
    const double tilt = dot(by->tilt, own->statistics);
    double strength = CDMCF_MIN(dot(by->strength, own->statistics), LARGEST_STRENGTH);
    for (int32_t k = 0; k < CDMCF_VETOES; k++)
        strength -= log1p(exp(dot(by->vetoes[k], own->statistics)));
    /* Rows with no time axis have only each other's concepts to go by. */
    const bool timed = a->sample.n_videos < a->sample.n_steps;
    const bool acts = own->spread > 0 && own->statistics[CDMCF_S_DIP] > MODES_APART;
    for (int32_t k = timed ? 0 : CDMCF_F_CROWDING; acts && k < CDMCF_TERMS; k++)
        own->weights[k] = by->factors[k] * exp(strength + by->reaches[k] * tilt);
    own->weights[CDMCF_F_LOGIT] = 1;
    if (!own->n_observed)
        own->weights[CDMCF_T_LABEL_LINKS] = own->weights[CDMCF_T_LABEL_LINKS + 1] = 1;
    for (int32_t k = 0; k < CDMCF_FEATURES; k++)
        a->rows[(CDMCF_ROW_WEIGHTS + k) * n + c] = own->weights[k];
}

/* Where in a video each concept tends to be. */
static void set_courses(const adaptation *a) {
    const cdmcf_label_summary *labels = a->options->labels;
    const int64_t n = a->sample.n_concepts;
    cdmcf_agreement agreement = {0};
    for (int64_t k = 0; labels && k < 2 * n; k++)
        cdmcf_agreement_add(&agreement, labels->courses[k], a->profiles[k % n].course[k / n]);
    const double trust = cdmcf_agreement_trust(agreement);
    for (int64_t k = 0; k < 2 * n; k++) {
        const cdmcf_profile *own = &a->profiles[k % n];
        a->rows[(CDMCF_ROW_WEIGHTS + CDMCF_F_POSITION) * n + k] =
            own->weights[CDMCF_T_SCORE_COURSE] * own->course[k / n] +
            (labels ? own->weights[CDMCF_T_LABEL_COURSE] * trust * labels->courses[k] : 0);
    }
}

/* The logit that as many steps reach as the labels have positives. */
static double neutral_logit(const adaptation *a, int64_t c, double rate) {
    const double *logits = a->sample.logits + c * a->sample.n_steps;
    int64_t count = 0;
    for (int64_t t = 0; t < a->sample.n_steps; t++)
        if (!isnan(logits[t]))
            a->spare[count++] = logits[t];
    return count ? cdmcf_select(a->spare, count, (int64_t)((1 - rate) * (double)(count - 1))) : 0;
}

static void set_concept(const adaptation *a, int64_t c) {
    const cdmcf_label_summary *labels = a->options->labels;
    const int64_t n = a->sample.n_concepts, delay = a->options->delay;
    const bool timed = knows_runs(a->options);
    cdmcf_profile *own = &a->profiles[c];
    const double rate = CDMCF_MAX(CDMCF_MIN(labels ? labels->rates[c] : UNKNOWN_RATE, 0.999), 1e-6);
    const double end = timed ? CDMCF_MAX(CDMCF_MIN(labels->ends[c], 1 - rate), 1e-4) : 0.5;
    const double run = timed ? (1 - rate) / end : RUN_SHARE * LONG_SPAN;
    const double spans[CDMCF_SPANS] = {1, 4, 16, run / RUN_SHARE, delay < 0 ? HUGE_VAL : LIVE_SPAN};
    double *column = a->rows + c;
    column[CDMCF_ROW_SLOPE * n] = own->slope;
    column[CDMCF_ROW_BIAS * n] = own->bias;
    column[CDMCF_ROW_FILL * n] = own->n_observed ? own->background : log(rate / (1 - rate));
    column[CDMCF_ROW_NEUTRAL * n] = labels ? neutral_logit(a, c, rate) : 0;
    column[CDMCF_ROW_ONSET * n] = end * rate / (1 - rate);
    column[CDMCF_ROW_OFFSET * n] = end;
    column[CDMCF_ROW_CEILING * n] = NO_CEILING;
    column[CDMCF_ROW_SHARE * n] = own->share;
    column[CDMCF_ROW_CROWDS * n] = own->spread > 0;
    for (int32_t k = 0; k < CDMCF_SPANS; k++)
        column[(CDMCF_ROW_DECAYS + k) * n] = exp(-1 / spans[k]);
    own->statistics[CDMCF_S_ONE] = 1;
    own->statistics[CDMCF_S_RUN] = timed ? log(CDMCF_MIN(run, LONGEST_RUN)) : 0;
    own->statistics[CDMCF_S_HASTE] = delay < 0 ? 0 : 1 / (1 + (double)delay);
    if (a->options->statistics)
        memcpy(a->options->statistics + c * CDMCF_STATISTICS, own->statistics,
               sizeof own->statistics);
    weigh(a, c);
}

/* The sections but the head and the decoder. */
static void list_sections(const adaptation *a, cdmcf_model_file *file) {
    const cdmcf_label_summary *labels = a->options->labels;
    const int64_t n = a->sample.n_concepts, m = a->links.n_sources;
    cdmcf_section *next = file->sections;
    *next++ = (cdmcf_section){CDMCF_SECTION_SETTINGS, &a->settings, sizeof a->settings};
    *next++ = (cdmcf_section){CDMCF_SECTION_CONCEPTS, a->rows, 8 * CDMCF_ROWS * n};
    /* An empty section still needs an address. */
    *next++ = (cdmcf_section){CDMCF_SECTION_SOURCES, m ? (void *)a->links.sources : a->rows, 4 * m};
    *next++ = (cdmcf_section){CDMCF_SECTION_LINK_WEIGHTS, m ? (void *)a->links.numbers : a->rows,
                              4 * a->links.n_views * m * (1 + n)};
    if (labels && labels->chain)
        *next++ = (cdmcf_section){CDMCF_SECTION_CHAIN, labels->chain, 4 * (1 + n) * n};
    if (a->options->exclusive)
        *next++ = (cdmcf_section){CDMCF_SECTION_EXCLUSIVE, a->rows, 0};
    file->n_sections = (int32_t)(next - file->sections);
}

static cdmcf_status place_knots(const adaptation *a, const cdmcf_model_file *file,
                                const cdmcf_run *run) {
    const cdmcf_sample *sample = &a->sample;
    const cdmcf_table table = {sample->scores, sample->n_steps, (int32_t)sample->n_concepts,
                               CDMCF_FLOAT64};
    const cdmcf_videos videos = {sample->starts, sample->n_videos};
    cdmcf_refiner model = {.n_concepts = sample->n_concepts, .scale = sample->scale};
    double *sums = cdmcf_allocate(sample->n_steps * sample->n_concepts, sizeof *sums);
    cdmcf_status status = sums ? cdmcf_refiner_read(&model, file) : CDMCF_ERROR_MEMORY;
    if (status == CDMCF_OK)
        status = cdmcf_refiner_run(&model, &table, &videos, run, (cdmcf_outputs){.sums = sums});
    if (status == CDMCF_OK)
        status = cdmcf_knots_place(a->rows, sample, a->profiles, sums);
    cdmcf_refiner_free(&model);
    cdmcf_release(sums);
    return status;
}

static cdmcf_status learn_weights(adaptation *a) {
    const cdmcf_sample *sample = &a->sample;
    const int64_t n = sample->n_concepts;
    a->profiles = cdmcf_allocate(n, sizeof *a->profiles);
    a->pairs.levels = cdmcf_allocate(n * sample->n_pairs, sizeof(float));
    a->pairs.trends = cdmcf_allocate(n * sample->n_pairs, sizeof(float));
    a->rows = cdmcf_allocate(CDMCF_ROWS * n, sizeof *a->rows);
    a->spare = cdmcf_allocate(sample->n_steps, sizeof *a->spare);
    if (!a->profiles || !a->pairs.levels || !a->pairs.trends || !a->rows || !a->spare)
        return CDMCF_ERROR_MEMORY;
    cdmcf_status status = cdmcf_profiles_measure(sample, a->profiles, &a->pairs);
    if (status != CDMCF_OK)
        return status;
    for (int64_t c = 0; c < n; c++)
        set_concept(a, c);
    if (a->options->delay < 0)
        set_courses(a);
    status = cdmcf_links_learn(&a->links, sample, a->profiles, &a->pairs, a->options->labels);
    a->settings = SETTINGS;
    a->settings.delay = (double)a->options->delay;
    a->settings.zero_offset = sample->zero_offset;
    a->settings.one_offset = sample->one_offset;
    a->settings.softmax = sample->softmax;
    a->settings.n_views = (double)a->links.n_views;
    return status;
}

static cdmcf_status adapt(adaptation *a, const cdmcf_table *scores, const cdmcf_videos *videos,
                          const cdmcf_run *run, cdmcf_model **model) {
    const cdmcf_adapt_options *options = a->options;
    cdmcf_stage stage = {run, .size = 1, .total = 3};
    const cdmcf_run part = cdmcf_stage_run(&stage);
    if (options->exclusive && options->scale == CDMCF_SCALE_LOGIT &&
        !cdmcf_rows_sum_to_one(scores, options->scale))
        a->sample.softmax = cdmcf_softmax_sharpness(scores);
    cdmcf_status status = cdmcf_sample_take(&a->sample, scores, videos, options->scale, &part);
    if (status == CDMCF_OK)
        status = learn_weights(a);
    if (status != CDMCF_OK)
        return status;
    cdmcf_model_file file = {0};
    list_sections(a, &file);
    stage.before++;
    if (!options->weights_only && (status = place_knots(a, &file, &part)) != CDMCF_OK)
        return status;
    if (!options->weights_only && !options->labels) {
        const int64_t size = cdmcf_decoder_size(scores->n_concepts);
        if (!(a->decoder = cdmcf_allocate(size, 1)))
            return CDMCF_ERROR_MEMORY;
        stage.before++;
        status = cdmcf_decoder_adapt(scores, videos, options->scale, options->exclusive,
                                     options->delay < 0 ? -1 : CDMCF_LIVE_LAG, &part, a->decoder);
        file.sections[file.n_sections++] = (cdmcf_section){CDMCF_SECTION_DECODER, a->decoder, size};
    }
    const cdmcf_head head = {scores->n_concepts, CDMCF_METHOD_REFINER, options->scale, 0};
    file.sections[file.n_sections++] = (cdmcf_section){CDMCF_SECTION_HEAD, &head, sizeof head};
    return status == CDMCF_OK ? cdmcf_model_build(file.sections, file.n_sections, model) : status;
}

cdmcf_status cdmcf_model_adapt_with(const cdmcf_table *scores, const cdmcf_videos *videos,
                                    const cdmcf_adapt_options *options, const cdmcf_run *run,
                                    cdmcf_model **model) {
    if (!model)
        return CDMCF_ERROR_ARGUMENT;
    *model = NULL;
    const int32_t scale = options->scale;
    if (!cdmcf_videos_are_valid(videos, scores) || !videos->count || scores->type == CDMCF_LABELS ||
        (scale != CDMCF_SCALE_PROBABILITY && scale != CDMCF_SCALE_LOGIT) || options->delay < -1 ||
        options->delay > CDMCF_MAX_DELAY)
        return CDMCF_ERROR_ARGUMENT;
    cdmcf_adapt_options settled = *options;
    if (settled.exclusive < 0)
        settled.exclusive = cdmcf_rows_sum_to_one(scores, scale);
    adaptation a = {.options = &settled};
    const cdmcf_status status = adapt(&a, scores, videos, run, model);
    cdmcf_sample_free(&a.sample);
    void *buffers[] = {a.profiles,     a.links.sources, a.links.numbers, a.pairs.levels,
                       a.pairs.trends, a.rows,          a.spare,         a.decoder};
    for (size_t k = 0; k < sizeof buffers / sizeof *buffers; k++)
        cdmcf_release(buffers[k]);
    return status;
}

cdmcf_status cdmcf_model_adapt(const cdmcf_table *scores, const cdmcf_videos *videos, int32_t scale,
                               const cdmcf_run *run, cdmcf_model **model) {
    const cdmcf_adapt_options options = {.scale = scale, .exclusive = -1, .delay = -1};
    return cdmcf_model_adapt_with(scores, videos, &options, run, model);
}

cdmcf_status cdmcf_model_adapt_live(const cdmcf_table *scores, const cdmcf_videos *videos,
                                    int32_t scale, int32_t delay, const cdmcf_run *run,
                                    cdmcf_model **model) {
    const cdmcf_adapt_options options = {
        .scale = scale, .exclusive = -1, .delay = delay < 0 ? CDMCF_MAX_DELAY + 1 : delay};
    return cdmcf_model_adapt_with(scores, videos, &options, run, model);
}
