/* AP is a step function of each weight, and changes only where some row's score crosses a relevant
 * row's: sorting those crossings gives its exact maximum. */
#include "oracle.h"
#include "table.h"

enum {
    LEAST_CROSSINGS = 1 << 12,
    PAIRS_PER_CROSSING = 16,
    MOST_HALVINGS = 24,
    DIGIT_BITS = 11,
    DIGITS = 1 << DIGIT_BITS,
    /* A window is cut into this many ticks on either side, so that a key has two digits. */
    TICKS = 1 << (2 * DIGIT_BITS - 1)
};
#define LEAST_GAIN 1e-12

typedef struct {
    double score, rate; /* the rate is the row's value in the column that is searched */
    tally above;        /* the rows that score as high or higher */
    int32_t row;
} threshold;

/* Row `row` rises above a threshold, or falls below it. */
typedef struct {
    int32_t key; /* ticks from the current weight, plus TICKS if the weight falls */
    int32_t threshold, row, sign;
} crossing;

typedef struct {
    const cdmcf_judgements *query;
    int32_t n_rows, n_thresholds;
    double *scores, *trial, *rates;
    int32_t *places;       /* for each row, the thresholds that it reaches */
    threshold *thresholds; /* one for each relevant row, rising */
    tally *moving;
    crossing *crossings; /* `capacity`, and as many to sort them with */
    int64_t n_crossings, capacity;
    double reach; /* about how far scores can move before the crossings overflow */
} search;

static int compare(const void *a, const void *b) {
    const threshold *x = a, *y = b;
    return x->score != y->score ? (x->score > y->score ? 1 : -1) : x->row - y->row;
}

/* Sets the thresholds and places. Returns the sum of the relevant steps' precisions. */
static double rank(search *s, const double *scores) {
    const double *relevant = s->query->relevant, *judged = s->query->judged;
    threshold *cuts = s->thresholds;
    for (int32_t k = 0; k < s->n_thresholds; k++)
        cuts[k] = (threshold){.score = scores[k], .row = k};
    qsort(cuts, (size_t)s->n_thresholds, sizeof *cuts, compare);
    for (int32_t i = 0; i < s->n_rows; i++) {
        int32_t base = 0;
        for (int32_t count = s->n_thresholds; count > 1; count -= count / 2)
            base += cuts[base + count / 2].score <= scores[i] ? count / 2 : 0;
        const bool reached = cuts[base].score <= scores[i];
        s->places[i] = base + reached;
        cuts[base].above.hits += reached * relevant[i];
        cuts[base].above.retrieved += reached * judged[i];
    }
    double sum = 0;
    tally all = {0, 0};
    for (int32_t k = s->n_thresholds - 1; k >= 0; k--) {
        all = (tally){all.hits + cuts[k].above.hits, all.retrieved + cuts[k].above.retrieved};
        cuts[k].above = all;
        sum += relevant[cuts[k].row] * all.hits / all.retrieved;
    }
    return sum;
}

/* Lists the crossings while the weight rises by room[0] or falls by room[1]. False if there are too
 * many. `least` and `most` bound the thresholds' rates. */
static bool find_crossings(search *s, const double room[2], double least, double most) {
    const threshold *cuts = s->thresholds;
    const double widest = CDMCF_MAX(room[0], room[1]);
    int64_t pairs = PAIRS_PER_CROSSING * s->capacity, count = 0;
    for (int32_t i = 0; i < s->n_rows; i++) {
        const double score = s->scores[i], rate = s->rates[i];
        const double reach = widest * CDMCF_MAX(rate - least, most - rate);
        int32_t k = s->places[i];
        while (k > 0 && score - cuts[k - 1].score <= reach)
            k--;
        for (; k < s->n_thresholds && cuts[k].score - score <= reach; k++, pairs--) {
            const double lead = score - cuts[k].score, gain = rate - cuts[k].rate;
            const bool falls = (lead >= 0) == (gain > 0);
            const double span = room[falls] * fabs(gain);
            if (!(fabs(lead) < span))
                continue;
            if (count == s->capacity)
                return false;
            const int32_t ticks = (int32_t)(fabs(lead) / span * (TICKS - 1));
            s->crossings[count++] = (crossing){ticks + falls * TICKS, k, i, lead >= 0 ? -1 : 1};
        }
        if (pairs < 0)
            return false;
    }
    s->n_crossings = count;
    return true;
}

static void sort_digit(const crossing *from, int64_t count, int32_t shift, crossing *to) {
    int32_t first[DIGITS + 1] = {0};
    for (int64_t c = 0; c < count; c++)
        first[(from[c].key >> shift) % DIGITS + 1]++;
    for (int32_t digit = 0; digit < DIGITS; digit++)
        first[digit + 1] += first[digit];
    for (int64_t c = 0; c < count; c++)
        to[first[(from[c].key >> shift) % DIGITS]++] = from[c];
}

/* The change of weight to the middle of the best stretch between crossings, or 0. */
static double best_change(search *s, const double room[2]) {
    const double *relevant = s->query->relevant, *judged = s->query->judged;
    const crossing *next = s->crossings, *end = next + s->n_crossings;
    double best = LEAST_GAIN, change = 0;
    for (int32_t falls = 0; falls < 2; falls++) {
        for (int32_t k = 0; k < s->n_thresholds; k++)
            s->moving[k] = s->thresholds[k].above;
        const int32_t edge = (falls + 1) * TICKS - 1;
        for (double gain = 0; next < end && next->key <= edge; next++) {
            tally *above = s->moving + next->threshold;
            const double before = above->hits / above->retrieved;
            above->hits += next->sign * relevant[next->row];
            above->retrieved += next->sign * judged[next->row];
            gain += relevant[s->thresholds[next->threshold].row] *
                    (above->hits / above->retrieved - before);
            const int32_t until = next + 1 < end ? CDMCF_MIN(next[1].key, edge) : edge;
            if (gain > best && until > next->key + 1) {
                best = gain + LEAST_GAIN;
                const double ticks = (next->key + 1 + until) / 2.0 - falls * TICKS;
                change = (falls ? -room[1] : room[0]) * ticks / (TICKS - 1);
            }
        }
    }
    return change;
}

/* The best change of one weight, over as much of its room as has few enough crossings. */
static double search_line(search *s, const cdmcf_table *table, int32_t column, double up,
                          double down) {
    double least = INFINITY, most = -INFINITY, spread = 0;
    for (int32_t i = 0; i < s->n_rows; i++) {
        s->rates[i] = cdmcf_table_score(table, s->query->rows[i] * table->n_concepts + column);
        spread = CDMCF_MAX(spread, fabs(s->rates[i] - s->rates[0]));
    }
    for (threshold *cut = s->thresholds; cut < s->thresholds + s->n_thresholds; cut++) {
        cut->rate = s->rates[cut->row];
        least = CDMCF_MIN(least, cut->rate);
        most = CDMCF_MAX(most, cut->rate);
    }
    if (spread == 0)
        return 0;
    double window = fmin(fmax(up, down), s->reach / spread);
    for (int32_t halvings = 0; halvings < MOST_HALVINGS; halvings++, window /= 2) {
        const double room[] = {CDMCF_MIN(up, window), CDMCF_MIN(down, window)};
        if (!find_crossings(s, room, least, most))
            continue;
        s->reach = (halvings > 0 ? window * spread : s->reach) * 1.25;
        sort_digit(s->crossings, s->n_crossings, 0, s->crossings + s->capacity);
        sort_digit(s->crossings + s->capacity, s->n_crossings, DIGIT_BITS, s->crossings);
        return best_change(s, room);
    }
    return 0;
}

static bool sum_columns(search *s, const cdmcf_table *table, const double *weights, double *cells) {
    for (int32_t i = 0; i < s->n_rows; i++) {
        cdmcf_table_read(table, s->query->rows[i] * table->n_concepts, table->n_concepts, cells);
        double sums[4] = {0};
        for (int32_t c = 0; c < table->n_concepts; c += 4)
            for (int32_t lane = 0; lane < 4; lane++)
                sums[lane] += cells[c + lane] * weights[c + lane];
        s->scores[i] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
        if (!isfinite(s->scores[i]))
            return false;
    }
    return true;
}

cdmcf_status cdmcf_coordinate_search(const cdmcf_judgements *query, const cdmcf_table *scores,
                                     double lowest, double highest, int32_t most_searches,
                                     const cdmcf_run *run, double *weights, double *precision) {
    const int32_t n_relevant = (int32_t)count_relevant(query);
    if (n_relevant == 0 || !cdmcf_table_is_valid(scores) || scores->type == CDMCF_LABELS ||
        !weights || !precision || !(lowest < highest) || !isfinite(highest - lowest))
        return CDMCF_ERROR_ARGUMENT;
    const int64_t n = query->count, width = cdmcf_round_up(scores->n_concepts, 4);
    for (int64_t i = 0; i < n; i++)
        if (query->rows[i] < 0 || query->rows[i] >= scores->n_steps)
            return CDMCF_ERROR_ARGUMENT;

    search s = {query, (int32_t)n, n_relevant, .reach = INFINITY};
    s.capacity = most_searches > 0 ? CDMCF_MAX(LEAST_CROSSINGS, n) : 0;
    double *numbers = cdmcf_allocate(3 * n + 2 * width, sizeof *numbers);
    s.places = cdmcf_allocate(n, sizeof *s.places);
    s.thresholds = cdmcf_allocate(n_relevant, sizeof *s.thresholds);
    s.moving = cdmcf_allocate(n_relevant, sizeof *s.moving);
    s.crossings = cdmcf_allocate(2 * s.capacity, sizeof *s.crossings);
    cdmcf_status status = CDMCF_ERROR_MEMORY;
    if (!numbers || !s.places || !s.thresholds || !s.moving || !s.crossings)
        goto cleanup;
    s.scores = numbers;
    s.trial = numbers + n;
    s.rates = numbers + 2 * n;
    double *padded = memcpy(numbers + 3 * n, weights, (size_t)scores->n_concepts * sizeof *weights);
    status = CDMCF_ERROR_SCORE;
    if (!sum_columns(&s, scores, padded, padded + width))
        goto cleanup;

    status = CDMCF_ERROR_CANCELLED;
    double best = rank(&s, s.scores);
    for (int32_t turn = 0, idle = 0; turn < most_searches && idle < scores->n_concepts; turn++) {
        if (cdmcf_cancelled(run, (double)turn / most_searches))
            goto cleanup;
        const int32_t c = turn % scores->n_concepts;
        const double change = search_line(&s, scores, c, highest - weights[c], weights[c] - lowest);
        idle++;
        if (change == 0)
            continue;
        /* Short weights keep sums of labels exact, so that any order of adding finds the ties. */
        const double weight = fmin(highest, fmax(lowest, (float)(weights[c] + change)));
        for (int64_t i = 0; i < n; i++)
            s.trial[i] = s.scores[i] + (weight - weights[c]) * s.rates[i];
        const double reached = rank(&s, s.trial);
        if (reached > best) {
            memcpy(s.scores, s.trial, (size_t)n * sizeof *s.scores);
            weights[c] = weight;
            best = reached;
            idle = 1;
        } else { /* rounding closed the gap */
            rank(&s, s.scores);
        }
    }
    *precision = best / s.thresholds[0].above.hits;
    status = CDMCF_OK;

cleanup:
    cdmcf_release(numbers);
    cdmcf_release(s.places);
    cdmcf_release(s.thresholds);
    cdmcf_release(s.moving);
    cdmcf_release(s.crossings);
    return status;
}
