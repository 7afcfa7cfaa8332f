/* The decision boundary of Eq. 2 to 8. */
#include "table.h"

/* Weighted sums of one class, for one concept. */
typedef struct {
    double count, mean, variance;
} moments;

/* Below this share of the mean's square, a variance is only the rounding of a constant. */
#define NO_VARIANCE 1e-18

static bool has_variance(moments m) {
    return m.count > 0 && m.variance > NO_VARIANCE * m.mean * m.mean;
}

/* The negative class wins where a x^2 + b x + c is positive, so the root wanted is the one where
 * that falls: (-b - sqrt(b^2 - 4 a c)) / 2 a, in the form that does not cancel. */
static double boundary(moments negative, moments positive) {
    if (!has_variance(negative) || !has_variance(positive))
        return INFINITY;
    const double a = 1 / positive.variance - 1 / negative.variance;
    const double b = -2 * (positive.mean / positive.variance - negative.mean / negative.variance);
    const double c = positive.mean * positive.mean / positive.variance -
                     negative.mean * negative.mean / negative.variance +
                     log(positive.variance / negative.variance) -
                     2 * log(positive.count / negative.count);
    const double radical = sqrt(b * b - 4 * a * c);
    const double root = b <= 0 ? 2 * c / (radical - b) : (-b - radical) / (2 * a);
    return root >= 0 && root <= 1 ? root : INFINITY;
}

/* The first pass sums the weights and the scores, and the second the squares about the mean. */
static void accumulate(moments *m, double weight, double score, bool second_pass) {
    if (second_pass) {
        m->variance += weight * (score - m->mean) * (score - m->mean);
    } else {
        m->count += weight;
        m->mean += weight * score;
    }
}

cdmcf_status cdmcf_pseudo_thresholds(const cdmcf_table *scores, const cdmcf_run *run,
                                     double *thresholds) {
    if (!cdmcf_table_is_valid(scores) || !thresholds)
        return CDMCF_ERROR_ARGUMENT;
    const int64_t width = scores->n_concepts;
    moments *classes = cdmcf_allocate(2 * width, sizeof *classes);
    if (!classes)
        return CDMCF_ERROR_MEMORY;
    double *row = thresholds;
    cdmcf_status status = CDMCF_OK;
    for (int pass = 0; pass < 2; pass++) {
        for (int64_t t = 0; t < scores->n_steps; t++) {
            if (t % 256 == 0 &&
                cdmcf_cancelled(run, (pass + (double)t / (double)scores->n_steps) / 2))
                status = CDMCF_ERROR_CANCELLED;
            if (!cdmcf_table_read_probabilities(scores, CDMCF_SCALE_PROBABILITY, t * width, width,
                                                row))
                status = CDMCF_ERROR_SCORE;
            if (status != CDMCF_OK)
                goto out;
            for (int64_t c = 0; c < width; c++) {
                if (!isnan(row[c])) {
                    accumulate(&classes[2 * c], 1 - row[c], row[c], pass);
                    accumulate(&classes[2 * c + 1], row[c], row[c], pass);
                }
            }
        }
        for (moments *m = classes; m < classes + 2 * width; m++)
            *(pass ? &m->variance : &m->mean) /= m->count > 0 ? m->count : 1;
    }
    for (int64_t c = 0; c < width; c++)
        thresholds[c] = boundary(classes[2 * c], classes[2 * c + 1]);
out:
    cdmcf_release(classes);
    return status;
}

cdmcf_status cdmcf_pseudo_labels(const cdmcf_table *scores, const cdmcf_run *run, int8_t *labels) {
    if (!cdmcf_table_is_valid(scores) || !labels)
        return CDMCF_ERROR_ARGUMENT;
    const int64_t width = scores->n_concepts;
    double *thresholds = cdmcf_allocate(2 * width, sizeof *thresholds);
    if (!thresholds)
        return CDMCF_ERROR_MEMORY;
    double *row = thresholds + width;
    const cdmcf_status status = cdmcf_pseudo_thresholds(scores, run, thresholds);
    for (int64_t t = 0; status == CDMCF_OK && t < scores->n_steps; t++) {
        cdmcf_table_read(scores, t * width, width, row);
        for (int64_t c = 0; c < width; c++)
            *labels++ = (int8_t)(isnan(row[c]) ? -1 : row[c] > thresholds[c]);
    }
    cdmcf_release(thresholds);
    return status;
}
