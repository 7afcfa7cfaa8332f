#include "table.h"

bool cdmcf_table_is_valid(const cdmcf_table *table) {
    return table && (table->cells || table->n_steps == 0) && table->n_steps >= 0 &&
           table->n_steps <= CDMCF_MAX_STEPS && table->n_concepts >= 1 &&
           table->n_concepts <= CDMCF_MAX_CONCEPTS && table->type >= CDMCF_FLOAT32 &&
           table->type <= CDMCF_LABELS;
}

bool cdmcf_videos_are_valid(const cdmcf_videos *videos, const cdmcf_table *table) {
    if (!cdmcf_table_is_valid(table) || !videos || !videos->starts || videos->count < 0)
        return false;
    for (int64_t v = 0; v < videos->count; v++)
        if (videos->starts[v] >= videos->starts[v + 1])
            return false;
    return videos->starts[0] >= 0 && videos->starts[videos->count] <= table->n_steps;
}

int64_t cdmcf_videos_longest(const cdmcf_videos *videos) {
    int64_t longest = 0;
    for (int64_t v = 0; v < videos->count; v++)
        longest = CDMCF_MAX(longest, videos->starts[v + 1] - videos->starts[v]);
    return longest;
}

void cdmcf_table_read(const cdmcf_table *table, int64_t first, int64_t count, double *values) {
    if (table->type == CDMCF_FLOAT64) {
        memcpy(values, (const double *)table->cells + first, (size_t)count * sizeof *values);
    } else if (table->type == CDMCF_FLOAT32) {
        const float *cells = (const float *)table->cells + first;
        for (int64_t i = 0; i < count; i++)
            values[i] = cells[i];
    } else {
        const int8_t *cells = (const int8_t *)table->cells + first;
        const double meaning[] = {NAN, 0, 1};
        for (int64_t i = 0; i < count; i++)
            values[i] = meaning[(cells[i] >= 0) + (cells[i] > 0)];
    }
}

bool cdmcf_table_read_probabilities(const cdmcf_table *table, int32_t scale, int64_t first,
                                    int64_t count, double *values) {
    cdmcf_table_read(table, first, count, values);
    bool refused = false;
    if (scale == CDMCF_SCALE_LOGIT) {
        for (int64_t i = 0; i < count; i++) {
            refused |= isinf(values[i]) != 0;
            values[i] = 1 / (1 + exp(-values[i]));
        }
    } else {
        for (int64_t i = 0; i < count; i++)
            refused |= (values[i] < 0) | (values[i] > 1);
    }
    return !refused;
}
