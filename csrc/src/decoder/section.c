#include "section.h"

#define LARGEST_SCORE 1e300
#define LARGEST 1e9 /* keeps every sum finite, even in floats */
#define LEAST_SPREAD 0.01
#define MOST_GREED 8

static bool all_within(const double *numbers, int64_t count, double least, double most) {
    bool within = true;
    for (int64_t k = 0; k < count; k++)
        within &= numbers[k] >= least && numbers[k] <= most;
    return within;
}

static bool settings_are_valid(const cdmcf_decoder_settings *s) {
    const double shares[] = {s->tiles,          s->reads_refined, s->least_peak,
                             s->least_contrast, s->crispness,     s->relative_bar};
    const double sizes[] = {fabs(s->lag), s->power, s->bonus};
    return all_within(shares, 6, 0, 1) && all_within(sizes, 3, 0, LARGEST) &&
           all_within(&s->greed, 1, 1, MOST_GREED);
}

static bool rule_is_valid(const cdmcf_decoder_rule *r) {
    const double sizes[] = {r->cut,        r->cut_step,        r->penalty,
                            r->leaving,    r->log_length,      r->spread - LEAST_SPREAD,
                            fabs(r->bias), r->least_confidence};
    return all_within(sizes, 8, 0, LARGEST) &&
           all_within(r->weights, CDMCF_EVENT_FEATURES, -LARGEST, LARGEST);
}

int64_t cdmcf_decoder_size(int32_t n_concepts) {
    return (int64_t)sizeof(cdmcf_decoder_settings) +
           n_concepts * (int64_t)sizeof(cdmcf_decoder_rule);
}

cdmcf_status cdmcf_decoder_read(cdmcf_decoder *decoder, const cdmcf_model_file *file) {
    if (!cdmcf_model_file_find(file, CDMCF_SECTION_DECODER))
        return CDMCF_OK;
    const int64_t n = decoder->n_concepts, count = cdmcf_decoder_size(decoder->n_concepts) / 8;
    const void *numbers =
        cdmcf_model_file_numbers(file, CDMCF_SECTION_DECODER, count, -LARGEST_SCORE, LARGEST_SCORE);
    if (!numbers || !settings_are_valid(numbers))
        return CDMCF_ERROR_DAMAGED_MODEL;
    decoder->settings = numbers;
    decoder->rules = (const void *)(decoder->settings + 1);
    for (int64_t c = 0; c < n; c++)
        if (!rule_is_valid(&decoder->rules[c]))
            return CDMCF_ERROR_DAMAGED_MODEL;
    decoder->transitions =
        cdmcf_model_file_numbers(file, CDMCF_SECTION_TRANSITIONS, n * n, 0, LARGEST);
    const bool is_wrong =
        !decoder->transitions && cdmcf_model_file_find(file, CDMCF_SECTION_TRANSITIONS);
    return is_wrong ? CDMCF_ERROR_DAMAGED_MODEL : CDMCF_OK;
}
