/* The features that a group of concepts takes from its own scores. */

enum { GROUP = CDMCF_GROUP, SPANS = CDMCF_SPANS, STEPS = CDMCF_BLOCK_STEPS };

#if defined(__GNUC__) && !defined(__clang__)
/* GCC would unroll so short a loop, and then fail to vectorise it. */
#define EACH_LANE(l) _Pragma("GCC unroll 1") for (int l = 0; l < GROUP; l++)
#else
#define EACH_LANE(l) for (int l = 0; l < GROUP; l++)
#endif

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

static inline bool has_feature(uint32_t features, int k) { return features >> k & 1; }

/* Writes step `t` of the features, but for the logs and roots that end some of them. Those take
 * long, and overlap better in loops of their own. */
static inline void begin_features(uint32_t wanted, const cdmcf_side *restrict behind,
                                  const cdmcf_side *restrict ahead,
                                  const cdmcf_inputs *restrict step, float position, int64_t t,
                                  cdmcf_feature *restrict f) {
    const int64_t at = t * GROUP;
    for (int s = 0; s < SPANS; s++)
        EACH_LANE (l) {
            const float share = 1 / (behind->mass[s][l] + ahead->mass[s][l] + 1);
            f[CDMCF_F_MEAN_LOGIT + s][at + l] =
                share * (behind->logit[s][l] + ahead->logit[s][l] + step->logit[l]);
            f[CDMCF_F_SQRT_OF_MEAN + s][at + l] =
                share * (behind->p[s][l] + ahead->p[s][l] + step->p[l]);
        }
    enum { NEAR = CDMCF_OVER_1, FAR = CDMCF_OVER_4 };
    EACH_LANE (l) {
        const float p = step->p[l], near = f[CDMCF_F_SQRT_OF_MEAN + NEAR][at + l];
        const float earlier = behind->video_peak[l], later = ahead->video_peak[l];
        const float other = CDMCF_MAX(earlier, later), own = CDMCF_MAX(p, near);
        f[CDMCF_F_LOGIT][at + l] = step->logit[l];
        f[CDMCF_F_SQRT_P][at + l] = step->sqrt_p[l];
        f[CDMCF_F_SHARE_OF_PEAK][at + l] = near / (CDMCF_MAX(other, own) + FLT_MIN);
        f[CDMCF_F_POSITION][at + l] = position;
        f[CDMCF_F_DISTANCE_FROM_MIDDLE][at + l] = 4 * position * position;
    }
    if (has_feature(wanted, CDMCF_F_TREND_1))
        EACH_LANE (l) {
            const float z = step->logit[l];
            f[CDMCF_F_TREND_1][at + l] = (ahead->logit[NEAR][l] + z) / (ahead->mass[NEAR][l] + 1) -
                                         (behind->logit[NEAR][l] + z) / (behind->mass[NEAR][l] + 1);
        }
    if (has_feature(wanted, CDMCF_F_TREND_4))
        EACH_LANE (l) {
            const float p = step->p[l];
            f[CDMCF_F_TREND_4][at + l] =
                sqrtf((ahead->p[FAR][l] + p) / (ahead->mass[FAR][l] + 1)) -
                sqrtf((behind->p[FAR][l] + p) / (behind->mass[FAR][l] + 1));
        }
    if (has_feature(wanted, CDMCF_F_ROUGHNESS))
        EACH_LANE (l)
            f[CDMCF_F_ROUGHNESS][at + l] = (behind->jump[l] + ahead->jump[l] + step->jump[l]) /
                                           (behind->mass[FAR][l] + ahead->mass[FAR][l] + 1);
    if (has_feature(wanted, CDMCF_F_HIGHER_PEAK) || has_feature(wanted, CDMCF_F_LOWER_PEAK))
        EACH_LANE (l) {
            const float p = step->p[l], before = behind->near_peak[l], after = ahead->near_peak[l];
            const float higher = CDMCF_MAX(before, after), lower = CDMCF_MIN(before, after);
            f[CDMCF_F_HIGHER_PEAK][at + l] = CDMCF_MAX(higher, p);
            f[CDMCF_F_LOWER_PEAK][at + l] = CDMCF_MAX(lower, p);
        }
}

static inline void take_logits(const float *p, int64_t size, float *logits) {
    for (int64_t i = 0; i < size; i++)
        logits[i] = logit_float(p[i]);
}

static inline void take_roots(float *values, int64_t size) {
    for (int64_t i = 0; i < size; i++)
        values[i] = sqrtf(values[i]);
}

static void finish_features(uint32_t wanted, int64_t count, cdmcf_feature *f) {
    const int64_t size = count * GROUP;
    for (int s = 0; s < SPANS; s++) {
        if (has_feature(wanted, CDMCF_F_LOGIT_OF_MEAN + s))
            take_logits(f[CDMCF_F_SQRT_OF_MEAN + s], size, f[CDMCF_F_LOGIT_OF_MEAN + s]);
        if (has_feature(wanted, CDMCF_F_SQRT_OF_MEAN + s))
            take_roots(f[CDMCF_F_SQRT_OF_MEAN + s], size);
    }
    for (int k = CDMCF_F_HIGHER_PEAK; k <= CDMCF_F_LOWER_PEAK; k++)
        if (has_feature(wanted, k))
            take_logits(f[k], size, f[k]);
    take_roots(f[CDMCF_F_SHARE_OF_PEAK], size);
}

/* Adds a group's own features, times their weights, to rows of `sums`. The logit is
 * left to be added as a double. */
static inline void weigh_features(const cdmcf_group *restrict group, cdmcf_feature *restrict f,
                                  int64_t count, float *restrict sums, int64_t stride) {
    _Static_assert((CDMCF_F_CROWDING - 1) % 4 == 0, "the features come in fours");
    for (int k = CDMCF_F_LOGIT + 1; k < CDMCF_F_CROWDING; k += 4) {
        if (!(group->weighed >> k & 15))
            continue;
        for (int64_t t = 0; t < count; t++)
            EACH_LANE (l) {
                float sum = sums[t * stride + l];
                for (int j = 0; j < 4; j++)
                    sum = mul_add_float(group->weights[k + j][l], f[k + j][t * GROUP + l], sum);
                sums[t * stride + l] = sum;
            }
    }
}
