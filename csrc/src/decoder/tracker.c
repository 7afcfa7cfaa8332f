#include "tracker.h"

#define TIE 1e-6 /* a score that equals a cut reaches it */

typedef struct {
    double against;     /* the evidence for changing state, or for this class to take over */
    int64_t since;      /* where it began */
    double pending_sum; /* of this concept's probabilities since then */
    double rival_sum;   /* of the present class's since then, when tiling */
    bool is_open;
    int64_t first; /* of the open event */
    double sum;    /* of its probabilities up to now */
    float probability, cut_logit;
} concept_state;

struct cdmcf_tracker {
    const cdmcf_decoder *decoder;
    concept_state *states;
    int64_t steps;
    int32_t present; /* the class whose event is open, when tiling */
    cdmcf_event *changes;
    int64_t n_changes;
};

static void restart(cdmcf_tracker *tracker) {
    tracker->steps = 0;
    for (int32_t c = 0; c < tracker->decoder->n_concepts; c++) {
        const float cut = cdmcf_clamp_probability(tracker->decoder->rules[c].cut);
        tracker->states[c] = (concept_state){.cut_logit = cdmcf_soft_logit(cut)};
    }
}

cdmcf_status cdmcf_tracker_create(const cdmcf_decoder *decoder, cdmcf_tracker **result) {
    *result = NULL;
    if (!decoder->settings || decoder->settings->lag < 0)
        return decoder->settings ? CDMCF_ERROR_ARGUMENT : CDMCF_ERROR_NO_DECODER;
    cdmcf_tracker *tracker = cdmcf_allocate(1, sizeof *tracker);
    if (!tracker)
        return CDMCF_ERROR_MEMORY;
    tracker->decoder = decoder;
    tracker->states = cdmcf_allocate(decoder->n_concepts, sizeof *tracker->states);
    tracker->changes = cdmcf_allocate(2 * (int64_t)decoder->n_concepts, sizeof *tracker->changes);
    if (!tracker->states || !tracker->changes) {
        cdmcf_tracker_free(tracker);
        return CDMCF_ERROR_MEMORY;
    }
    restart(tracker);
    *result = tracker;
    return CDMCF_OK;
}

void cdmcf_tracker_free(cdmcf_tracker *tracker) {
    if (!tracker)
        return;
    cdmcf_release(tracker->states);
    cdmcf_release(tracker->changes);
    cdmcf_release(tracker);
}

static void forget(concept_state *state, int64_t steps) {
    state->against = state->pending_sum = state->rival_sum = 0;
    state->since = steps;
}

static void weigh(cdmcf_tracker *tracker, concept_state *state, double evidence) {
    state->against += evidence;
    state->pending_sum += state->probability;
    if (state->against <= 0)
        forget(state, tracker->steps);
}

/* Where a change takes effect, and what share of the pending steps come after that. */
static int64_t date(const cdmcf_tracker *tracker, const concept_state *state, double *share) {
    const int64_t lag = (int64_t)tracker->decoder->settings->lag;
    const int64_t step = CDMCF_MAX(state->since, tracker->steps - 1 - lag);
    *share = (double)(tracker->steps - step) / (double)(tracker->steps - state->since);
    return step;
}

static void report(cdmcf_tracker *tracker, int32_t c, int64_t last, double mean) {
    tracker->changes[tracker->n_changes++] =
        (cdmcf_event){tracker->states[c].first, last, c, cdmcf_clamp_probability(mean)};
}

static void open_event(cdmcf_tracker *tracker, int32_t c, int64_t step, double sum) {
    concept_state *state = &tracker->states[c];
    state->is_open = true;
    state->first = step;
    state->sum = sum;
    report(tracker, c, -1, sum / (double)(tracker->steps - step));
}

static void close_event(cdmcf_tracker *tracker, int32_t c, int64_t step, double later_sum) {
    concept_state *state = &tracker->states[c];
    state->is_open = false;
    report(tracker, c, step, (state->sum - later_sum) / (double)(step - state->first));
}

static void follow_concept(cdmcf_tracker *tracker, int32_t c) {
    const cdmcf_decoder_rule *rule = &tracker->decoder->rules[c];
    concept_state *state = &tracker->states[c];
    if (rule->cut > 1)
        return;
    const double evidence = (double)cdmcf_soft_logit(state->probability) - state->cut_logit + TIE;
    weigh(tracker, state, state->is_open ? -evidence : evidence);
    if (state->against <= rule->penalty)
        return;
    double share;
    const int64_t step = date(tracker, state, &share);
    (state->is_open ? close_event : open_event)(tracker, c, step, share * state->pending_sum);
    forget(state, tracker->steps);
}

static void follow_classes(cdmcf_tracker *tracker) {
    const cdmcf_decoder *decoder = tracker->decoder;
    concept_state *states = tracker->states;
    const bool is_first = tracker->steps == 1;
    const int32_t present = is_first ? 0 : tracker->present;
    const float held = states[present].probability, held_log = cdmcf_soft_log(held);
    int32_t winner = present;
    double lead = 0;
    for (int32_t c = 0; c < decoder->n_concepts; c++) {
        states[c].rival_sum += held;
        const double evidence = cdmcf_soft_log(states[c].probability) - held_log;
        weigh(tracker, &states[c], decoder->settings->power * evidence);
        const double cost = is_first ? 0 : cdmcf_switch_cost(decoder, present, c);
        winner = states[c].against - cost > lead ? c : winner;
        lead = CDMCF_MAX(lead, states[c].against - cost);
    }
    if (is_first) {
        open_event(tracker, winner, 0, states[winner].probability);
    } else if (winner != present) {
        double share;
        const int64_t step = date(tracker, &states[winner], &share);
        close_event(tracker, present, step, share * states[winner].rival_sum);
        open_event(tracker, winner, step, share * states[winner].pending_sum);
    } else {
        return;
    }
    tracker->present = winner;
    for (int32_t c = 0; c < decoder->n_concepts; c++)
        forget(&states[c], tracker->steps);
}

const cdmcf_event *cdmcf_tracker_push(cdmcf_tracker *tracker, const double *raw,
                                      const double *refined, int64_t *count) {
    const cdmcf_decoder *decoder = tracker->decoder;
    const bool tiles = decoder->settings->tiles > 0;
    tracker->n_changes = 0;
    tracker->steps++;
    for (int32_t c = 0; c < decoder->n_concepts; c++) {
        concept_state *state = &tracker->states[c];
        const bool is_too_low = raw[c] < decoder->rules[c].least_score;
        state->probability = is_too_low ? 0 : cdmcf_clamp_probability(refined[c]);
        state->sum += state->probability;
        if (!tiles)
            follow_concept(tracker, c);
    }
    if (tiles)
        follow_classes(tracker);
    *count = tracker->n_changes;
    return tracker->changes;
}

const cdmcf_event *cdmcf_tracker_flush(cdmcf_tracker *tracker, int64_t *count) {
    const bool tiles = tracker->decoder->settings->tiles > 0;
    tracker->n_changes = 0;
    for (int32_t c = 0; c < tracker->decoder->n_concepts; c++) {
        concept_state *state = &tracker->states[c];
        if (!state->is_open)
            continue;
        double share = 0;
        const bool was_fading = !tiles && state->against > 0;
        const int64_t step = was_fading ? date(tracker, state, &share) : tracker->steps;
        close_event(tracker, c, step, share * state->pending_sum);
    }
    restart(tracker);
    *count = tracker->n_changes;
    return tracker->changes;
}
