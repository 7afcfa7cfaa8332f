/* The features that a group of concepts takes from its own scores. */

enum { GROUP = CDMCF_GROUP, SPANS = CDMCF_SPANS, STEPS = CDMCF_BLOCK_STEPS };

#if defined(__GNUC__) && !defined(__clang__)
/* GCC would unroll so short a loop, and then fail to vectorise it. */
#define EACH_LANE(l) _Pragma("GCC unroll 1") for (int l = 0; l < GROUP; l++)
#else
#define EACH_LANE(l) for (int l = 0; l < GROUP; l++)
#endif

typedef float feature_table[CDMCF_FEATURES][GROUP];

/* The side as the next step sees it, once `step` has joined it. */
static inline void absorb(const cdmcf_group *restrict group, float peak_decay,
                          const cdmcf_side *restrict side, const cdmcf_inputs *restrict step,
                          cdmcf_side *restrict next) {
    for (int s = 0; s < SPANS; s++)
        EACH_LANE (l) {
            const float decay = group->decays[s][l];
            next->logit[s][l] = decay * (side->logit[s][l] + step->logit[l]);
            next->p[s][l] = decay * (side->p[s][l] + step->p[l]);
            next->mass[s][l] = decay * (side->mass[s][l] + 1);
        }
    EACH_LANE (l) {
        const float p = step->p[l], near = side->near_peak[l], far = side->video_peak[l];
        next->jump[l] = group->decays[CDMCF_OVER_4][l] * (side->jump[l] + step->jump[l]);
        next->near_peak[l] = peak_decay * CDMCF_MAX(near, p);
        next->video_peak[l] = group->decays[CDMCF_OVER_VIDEO][l] * CDMCF_MAX(far, p);
    }
}

/* `side` absorbs `count` steps, from the one in `row` backwards through a ring of rows. */
static inline void absorb_back(const cdmcf_workspace *w, int64_t g, int64_t row, int64_t count,
                               cdmcf_side *side) {
    const cdmcf_group *group = &w->model->groups[g];
    const cdmcf_inputs *inputs = w->inputs + g * w->capacity;
    const float peak_decay = (float)w->model->settings.peak_decay;
    cdmcf_side spare, *from = side, *to = &spare;
    for (; count > 0; count--, row = (row ? row : w->capacity) - 1) {
        absorb(group, peak_decay, from, inputs + row, to);
        cdmcf_side *done = to;
        to = from;
        from = done;
    }
    if (from != side)
        *side = *from;
}

static inline void own_features(const cdmcf_side *restrict behind, const cdmcf_side *restrict ahead,
                                const cdmcf_inputs *restrict step, float position,
                                float (*restrict f)[GROUP]) {
    float mean_p[SPANS][GROUP];
    for (int s = 0; s < SPANS; s++)
        EACH_LANE (l) {
            const float share = 1 / (behind->mass[s][l] + ahead->mass[s][l] + 1);
            f[CDMCF_F_MEAN_LOGIT + s][l] =
                share * (behind->logit[s][l] + ahead->logit[s][l] + step->logit[l]);
            mean_p[s][l] = share * (behind->p[s][l] + ahead->p[s][l] + step->p[l]);
        }
    for (int s = 0; s < SPANS; s++)
        EACH_LANE (l) {
            f[CDMCF_F_LOGIT_OF_MEAN + s][l] = logit_float(mean_p[s][l]);
            f[CDMCF_F_SQRT_OF_MEAN + s][l] = sqrtf(mean_p[s][l]);
        }
    enum { NEAR = CDMCF_OVER_1, FAR = CDMCF_OVER_4 };
    EACH_LANE (l) {
        const float z = step->logit[l], p = step->p[l];
        const float before = behind->mass[FAR][l] + 1, after = ahead->mass[FAR][l] + 1;
        f[CDMCF_F_LOGIT][l] = z;
        f[CDMCF_F_SQRT_P][l] = step->sqrt_p[l];
        f[CDMCF_F_TREND_1][l] = (ahead->logit[NEAR][l] + z) / (ahead->mass[NEAR][l] + 1) -
                                (behind->logit[NEAR][l] + z) / (behind->mass[NEAR][l] + 1);
        f[CDMCF_F_TREND_4][l] =
            sqrtf((ahead->p[FAR][l] + p) / after) - sqrtf((behind->p[FAR][l] + p) / before);
        f[CDMCF_F_ROUGHNESS][l] =
            (behind->jump[l] + ahead->jump[l] + step->jump[l]) / (before + after - 1);
        f[CDMCF_F_POSITION][l] = position;
        f[CDMCF_F_DISTANCE_FROM_MIDDLE][l] = 4 * position * position;
    }
    EACH_LANE (l) {
        const float p = step->p[l], before = behind->near_peak[l], after = ahead->near_peak[l];
        const float higher = CDMCF_MAX(before, after), lower = CDMCF_MIN(before, after);
        const float earlier = behind->video_peak[l], later = ahead->video_peak[l];
        const float other = CDMCF_MAX(earlier, later), near = mean_p[NEAR][l];
        const float own = CDMCF_MAX(p, near);
        f[CDMCF_F_HIGHER_PEAK][l] = logit_float(CDMCF_MAX(higher, p));
        f[CDMCF_F_LOWER_PEAK][l] = logit_float(CDMCF_MAX(lower, p));
        f[CDMCF_F_SHARE_OF_PEAK][l] = sqrtf(near / (CDMCF_MAX(other, own) + FLT_MIN));
    }
}

/* The features but the logit, which is added later as a double, and those that need all concepts.
 */
static inline void weigh_features(const cdmcf_group *restrict group, float (*restrict f)[GROUP],
                                  float *restrict sums) {
    float even[GROUP] = {0}, odd[GROUP] = {0};
    _Static_assert(CDMCF_F_CROWDING % 2 == 1, "the features come in pairs");
    for (int k = 1; k < CDMCF_F_CROWDING; k += 2)
        EACH_LANE (l) {
            odd[l] += group->weights[k][l] * f[k][l];
            even[l] += group->weights[k + 1][l] * f[k + 1][l];
        }
    EACH_LANE (l)
        sums[l] = odd[l] + even[l];
}
