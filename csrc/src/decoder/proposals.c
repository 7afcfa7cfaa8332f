/* Candidate events: the runs of many two-state Viterbi paths, each with its own cut and penalty.
 *
 * Such a path needs no back pointers. It sums the evidence against its state, never letting the sum
 * fall below zero, and when that passes the penalty it changes state as of where the sum last left
 * zero. This is Page's CUSUM. */
#include "../table.h"
#include "track.h"

enum { CUTS = 16, PENALTIES = 4, PENALTY_RATIO = 4 };

#define TIE 1e-5f /* a score that equals a cut reaches it */

cdmcf_status cdmcf_track_init(cdmcf_track *track, int64_t steps) {
    track->probabilities = cdmcf_allocate(steps, sizeof(float));
    track->logits = cdmcf_allocate(steps, sizeof(float));
    track->raw_probabilities = cdmcf_allocate(steps, sizeof(float));
    track->raw_logits = cdmcf_allocate(steps, sizeof(float));
    track->sums = cdmcf_allocate(steps + 1, sizeof *track->sums);
    track->peaks = cdmcf_allocate(steps + 1, sizeof *track->peaks);
    track->by_end = cdmcf_allocate(steps + 1, sizeof *track->by_end);
    const bool whole = track->probabilities && track->logits && track->raw_probabilities &&
                       track->raw_logits && track->sums && track->peaks && track->by_end;
    return whole ? CDMCF_OK : CDMCF_ERROR_MEMORY;
}

void cdmcf_track_free(cdmcf_track *track) {
    void *blocks[] = {track->probabilities, track->logits,     track->raw_probabilities,
                      track->raw_logits,    track->sums,       track->by_end,
                      track->proposals,     track->candidates, track->peaks};
    for (size_t k = 0; k < sizeof blocks / sizeof *blocks; k++)
        cdmcf_release(blocks[k]);
}

/* Missed steps take the lower of the scores on either side, so an event may span them but never
 * starts or ends in them. */
static void bridge_gaps(float *values, int32_t length) {
    for (int32_t t = 0; t < length; t++) {
        const int32_t first = t;
        while (t < length && isnan(values[t]))
            t++;
        for (int32_t gap = first; gap < t; gap++)
            values[gap] = first > 0 && t < length ? CDMCF_MIN(values[first - 1], values[t]) : 0;
    }
}

static void read_scores(cdmcf_track *track, const cdmcf_decoder *decoder,
                        const cdmcf_window *window, int64_t c) {
    const int64_t width = decoder->n_concepts, first = window->rows.first * width + c;
    const double least = decoder->rules[c].least_score;
    const bool are_logits = decoder->scale == CDMCF_SCALE_LOGIT;
    for (int64_t t = 0; t < track->length; t++) {
        const double score = cdmcf_table_score(window->scores, first + t * width);
        float raw = (float)score;
        if (are_logits && !isnan(raw))
            raw = expit_float(CDMCF_MAX(-80, CDMCF_MIN(raw, 80)));
        float refined = raw;
        if (window->refined) {
            refined = cdmcf_clamp_probability(window->refined[t * width + c]);
            raw = isnan(raw) ? refined : raw;
        }
        track->raw_probabilities[t] = raw;
        track->probabilities[t] = score < least ? 0 : refined;
    }
    if (!window->refined) {
        bridge_gaps(track->raw_probabilities, track->length);
        bridge_gaps(track->probabilities, track->length);
    }
}

static void write_logits(const float *probabilities, int32_t length, float *restrict logits) {
    for (int32_t t = 0; t < length; t++)
        logits[t] = cdmcf_soft_logit(probabilities[t]);
}

static void sum_steps(cdmcf_track *track, float least_peak) {
    cdmcf_track_sums sums = {0};
    for (int32_t t = 0; t < track->length; t++) {
        const float logit = track->logits[t], raw = track->raw_logits[t];
        sums.logit += logit;
        sums.probability += track->probabilities[t];
        sums.raw_logit += raw;
        sums.raw_probability += track->raw_probabilities[t];
        sums.square += (double)logit * logit;
        sums.variation += fabsf(raw - track->raw_logits[t - (t > 0)]);
        track->sums[t + 1] = sums;
        track->peaks[t + 1] = track->peaks[t] + (track->probabilities[t] >= least_peak);
    }
}

/* Counts a vote for the steps from `first` to `last` - 1. False if there is no memory. */
static bool vote(cdmcf_track *track, int32_t first, int32_t last, int8_t firmness) {
    if (track->peaks[first] == track->peaks[last])
        return true;
    for (int64_t k = track->by_end[last]; k >= 0; k = track->proposals[k].previous)
        if (track->proposals[k].first == first) {
            track->proposals[k].firmness = firmness;
            return ++track->proposals[k].votes;
        }
    cdmcf_candidate *proposals = cdmcf_reserve(track->proposals, &track->proposals_room,
                                               track->n_proposals + 1, sizeof *track->proposals);
    if (!proposals)
        return false;
    track->proposals = proposals;
    proposals[track->n_proposals] = (cdmcf_candidate){.previous = track->by_end[last],
                                                      .first = first,
                                                      .last = last,
                                                      .votes = 1,
                                                      .firmness = firmness};
    track->by_end[last] = (int32_t)track->n_proposals++;
    return true;
}

/* A path for each cut, side by side so that a step vectorises. */
typedef struct {
    float against[CUTS];
    float sign[CUTS];    /* 1 outside an event, -1 inside */
    int32_t since[CUTS]; /* where the evidence against began */
    int32_t first[CUTS]; /* of the open event */
    int8_t firmness;
} paths;

static const int32_t PATH_BITS[CUTS] = {1,   2,   4,    8,    16,   32,   64,    128,
                                        256, 512, 1024, 2048, 4096, 8192, 16384, 32768};

/* Changes the state of the paths whose bits are set, once `next` steps are read. */
static bool turn_paths(cdmcf_track *track, paths *p, int32_t turns, int32_t next) {
    for (; turns; turns &= turns - 1) {
        /* The exponent of a power of two is the place of its bit. */
        const uint32_t k = (bits_of_float((float)(turns & -turns)) >> 23) - 127;
        if (p->sign[k] < 0 && !vote(track, p->first[k], p->since[k], p->firmness))
            return false;
        p->first[k] = p->since[k];
        p->since[k] = next;
        p->sign[k] = -p->sign[k];
        p->against[k] = 0;
    }
    return true;
}

static bool follow_paths(cdmcf_track *track, const float *cuts, float penalty, int8_t firmness) {
    /* An event at either end of the video has one change of state fewer to pay for. */
    paths p = {.firmness = firmness};
    for (int k = 0; k < CUTS; k++) {
        p.against[k] = penalty / 2;
        p.sign[k] = 1;
    }
    const int32_t length = track->length;
    for (int32_t t = 0; t < length; t++) {
        const float logit = track->logits[t];
        int32_t turns = 0, busy = 0;
        for (int k = 0; k < CUTS; k++) {
            const float sum = p.against[k] + p.sign[k] * (logit - cuts[k]);
            const int32_t grows = -(sum > 0);
            p.against[k] = sum > 0 ? sum : 0;
            p.since[k] = (p.since[k] & grows) | ((t + 1) & ~grows);
            turns |= -(sum > penalty) & PATH_BITS[k];
            busy |= grows | (p.sign[k] < 0);
        }
        if (turns && !turn_paths(track, &p, turns, t + 1))
            return false;
        if (busy)
            continue;
        while (t + 1 < length && track->logits[t + 1] <= cuts[0])
            t++;
        for (int k = 0; k < CUTS; k++)
            p.since[k] = t + 1;
    }
    int32_t turns = 0;
    for (int k = 0; k < CUTS; k++)
        turns |= p.against[k] > penalty / 2 ? PATH_BITS[k] : 0;
    bool enough = turn_paths(track, &p, turns, length);
    for (int k = 0; k < CUTS && enough; k++)
        enough = p.sign[k] > 0 || vote(track, p.first[k], length, firmness);
    return enough;
}

static bool order_by_end(cdmcf_track *track, int32_t c) {
    cdmcf_candidate *ordered = cdmcf_reserve(track->candidates, &track->candidates_room,
                                             track->n_proposals, sizeof *ordered);
    if (!ordered)
        return false;
    track->candidates = ordered;
    int32_t count = 0;
    for (int32_t last = 0; last <= track->length; last++) {
        for (int64_t k = track->by_end[last]; k >= 0; k = track->proposals[k].previous) {
            cdmcf_candidate next = track->proposals[k];
            next.concept_index = c;
            /* Two events of a concept that touched would be one. */
            next.previous = next.first > 0 ? track->by_end[next.first - 1] : 0;
            ordered[count++] = next;
        }
        track->by_end[last] = count;
    }
    track->n_candidates = count;
    return true;
}

cdmcf_status cdmcf_track_propose(cdmcf_track *track, const cdmcf_decoder *decoder,
                                 const cdmcf_window *window, int32_t c) {
    const cdmcf_decoder_rule *rule = &decoder->rules[c];
    const int32_t length = track->length = (int32_t)(window->rows.last - window->rows.first);
    track->n_proposals = track->n_candidates = 0;
    read_scores(track, decoder, window, c);
    const float lowest = (float)rule->cut, least_peak = (float)decoder->settings->least_peak;
    const float needed = CDMCF_MAX(lowest, least_peak) - TIE;
    int32_t is_reached = 0;
    for (int32_t t = 0; t < length; t++)
        is_reached |= track->probabilities[t] >= needed;
    if (!is_reached || lowest > 1)
        return CDMCF_OK;

    write_logits(track->probabilities, length, track->logits);
    write_logits(track->raw_probabilities, length, track->raw_logits);
    sum_steps(track, least_peak - TIE);
    memset(track->by_end, -1, (size_t)(length + 1) * sizeof *track->by_end);
    float cuts[CUTS], penalty = (float)rule->penalty;
    for (int k = 0; k < CUTS; k++)
        cuts[k] = cdmcf_soft_logit(lowest) + (float)(k * rule->cut_step) - TIE;
    bool enough = follow_paths(track, cuts, 0, 0);
    for (int8_t k = 1; k < PENALTIES && penalty > 0 && enough; k++, penalty *= PENALTY_RATIO)
        enough = follow_paths(track, cuts, penalty, k);
    return enough && order_by_end(track, c) ? CDMCF_OK : CDMCF_ERROR_MEMORY;
}
