/* cdmcf: refine a detector's scores with the relations between concepts and steps.
 *
 * Every call is re-entrant, starts no thread and prints nothing. Apart from a stream, a handle
 * never changes once it is made, so threads may share it. Outputs belong to the caller. After an
 * error a handle output is NULL and any other output is unspecified.
 *
 * Equation and algorithm numbers are those of Weng and Chuang, "Cross-Domain Multi-Cue Fusion for
 * Concept-Based Video Indexing".
 */
#ifndef CDMCF_H
#define CDMCF_H

#include <stdint.h>

#if defined(CDMCF_SHARED) && defined(_WIN32) && defined(CDMCF_BUILDING)
#define CDMCF_API __declspec(dllexport)
#elif defined(CDMCF_SHARED) && defined(_WIN32)
#define CDMCF_API __declspec(dllimport)
#elif defined(CDMCF_SHARED)
#define CDMCF_API __attribute__((visibility("default")))
#else
#define CDMCF_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define CDMCF_VERSION "0.1.0"

#define CDMCF_MAX_STEPS 2000000000
#define CDMCF_MAX_CONCEPTS 100000
#define CDMCF_MAX_REACH 1000
#define CDMCF_MAX_DELAY 256
#define CDMCF_CHUNK_STEPS 8192
#define CDMCF_CHUNK_OVERLAP 256
#define CDMCF_WINDOW_STEPS 32768
#define CDMCF_WINDOW_OVERLAP 2048
#define CDMCF_FORMAT_VERSION 2

/* What cdmcf_model_fit uses: the defaults of tau, reach, tol and max_iter in Python's MCF. */
#define CDMCF_DEFAULT_TAU 10.827
#define CDMCF_DEFAULT_REACH 40
#define CDMCF_DEFAULT_TOL 1e-4
#define CDMCF_DEFAULT_MAX_ITER 500

/* CDMCF_VERSION of the library that is running. */
CDMCF_API const char *cdmcf_version(void);

/* ---- Status ---- */

typedef int32_t cdmcf_status;
enum {
    CDMCF_OK = 0,
    CDMCF_ERROR_MEMORY = 1,
    CDMCF_ERROR_ARGUMENT = 2,
    CDMCF_ERROR_CANCELLED = 3,
    CDMCF_ERROR_ISA = 4,
    CDMCF_ERROR_SCORE = 5,
    CDMCF_ERROR_NOT_A_MODEL = 6,
    CDMCF_ERROR_NEWER_MODEL = 7,
    CDMCF_ERROR_DAMAGED_MODEL = 8, /* the checksum holds, but the content is not valid */
    CDMCF_ERROR_NOT_ADAPTED = 9,
    CDMCF_ERROR_TRUNCATED_MODEL = 10,
    CDMCF_ERROR_ALTERED_MODEL = 11,
    CDMCF_ERROR_FILE = 12, /* errno says why */
    CDMCF_ERROR_NO_DECODER = 20,
    CDMCF_ERROR_NO_DELAY = 21
};

/* A static sentence for any value of `status`. */
CDMCF_API const char *cdmcf_status_describe(cdmcf_status status);

/* ---- Arguments that many calls share ---- */

enum { CDMCF_FLOAT32 = 0, CDMCF_FLOAT64 = 1, CDMCF_LABELS = 2 };

/* A row-major view of steps x concepts. A NaN score was not observed. Labels are int8_t: positive
 * means present, zero absent and negative unknown. */
typedef struct {
    const void *cells;
    int64_t n_steps;
    int32_t n_concepts;
    int32_t type;
} cdmcf_table;

/* Video v is rows starts[v] to starts[v + 1] - 1 of a table, in time order, and is not empty. To
 * share work between threads, give each a stretch of `starts` with the same table and output. */
typedef struct {
    const int64_t *starts;
    int64_t count;
} cdmcf_videos;

enum {
    CDMCF_ISA_BEST = 0,
    CDMCF_ISA_PORTABLE = 1,
    CDMCF_ISA_AVX2 = 2,
    CDMCF_ISA_AVX512 = 3,
    CDMCF_ISA_NEON = 4
};

/* The instruction set that asking for `isa` gives, or -1 if this CPU or build lacks it. */
CDMCF_API int32_t cdmcf_isa_resolve(int32_t isa);

/* How a call runs; NULL is the same as all zeros. `progress`, if set, is called often on the
 * calling thread with the share of the call that is done, and cancels it by returning non-zero. */
typedef struct {
    int32_t isa;
    int32_t (*progress)(void *user, double done);
    void *user;
} cdmcf_run;

/* ---- Mining (Algorithms 1 and 2) ---- */

enum { CDMCF_CONTEXT = 0, CDMCF_TEMPORAL = 1 };

/* Trees are stored in preorder, one after another: a split, its subtree where the cue is present,
 * then its subtree where the cue is absent. */
typedef struct {
    int32_t cue;       /* the concept that a split tests; -1 in a leaf */
    int32_t offset;    /* the step that it tests, relative to this one */
    int32_t steps;     /* labelled steps that reached the node */
    int32_t positives; /* those of them that have the tree's concept */
} cdmcf_node;

typedef struct cdmcf_miner cdmcf_miner;
typedef struct cdmcf_forest cdmcf_forest;

/* Packs `labels` for mining. A split needs a chi-square of `tau`. With `weak_splits` above zero,
 * that many splits on a path may fall short of it, and are then pruned from the bottom up unless a
 * significant split lies below (Appendix A). Temporal trees look at most `reach` steps away. */
CDMCF_API cdmcf_status cdmcf_miner_create(const cdmcf_table *labels, const cdmcf_videos *videos,
                                          int32_t kind, double tau, int32_t weak_splits,
                                          int32_t reach, cdmcf_miner **miner);
CDMCF_API void cdmcf_miner_free(cdmcf_miner *miner);

/* Mines the trees of concepts `first` to `last` - 1. They are the same on every CPU. */
CDMCF_API cdmcf_status cdmcf_miner_grow(const cdmcf_miner *miner, int32_t first, int32_t last,
                                        const cdmcf_run *run, cdmcf_forest **forest);

/* The nodes live as long as the forest. */
CDMCF_API const cdmcf_node *cdmcf_forest_nodes(const cdmcf_forest *forest, int64_t *count);
CDMCF_API void cdmcf_forest_free(cdmcf_forest *forest);

/* ---- Inference (Eq. 9) ---- */

typedef struct cdmcf_relations cdmcf_relations;

/* Checks and compiles one tree for each concept. */
CDMCF_API cdmcf_status cdmcf_relations_create(const cdmcf_node *nodes, int64_t n_nodes,
                                              int32_t n_concepts, int32_t kind,
                                              cdmcf_relations **relations);
CDMCF_API void cdmcf_relations_free(cdmcf_relations *relations);

/* Writes the rows of `videos` in `inferred`, which has the shape of `scores` (probabilities or
 * labels). A cue that was not observed holds its concept's prior. */
CDMCF_API cdmcf_status cdmcf_relations_infer(const cdmcf_relations *relations,
                                             const cdmcf_table *scores, const cdmcf_videos *videos,
                                             const cdmcf_run *run, double *inferred);

/* ---- Models ---- */

typedef struct cdmcf_model cdmcf_model;

enum { CDMCF_SCALE_PROBABILITY = 0, CDMCF_SCALE_LOGIT = 1 };
enum {
    CDMCF_METHOD_ENERGY = 0,
    CDMCF_METHOD_AVERAGE = 1,
    CDMCF_METHOD_STACK = 2, /* this and the next are Refiners of format 1 */
    CDMCF_METHOD_SMOOTHER = 3,
    CDMCF_METHOD_REFINER = 4
};

/* docs/model-file.md gives the content of each section. */
enum {
    CDMCF_SECTION_HEAD = 1,
    CDMCF_SECTION_NAMES = 2,
    CDMCF_SECTION_NOTES = 3,
    CDMCF_SECTION_PRIORS = 4,
    CDMCF_SECTION_CONTEXT_TREES = 5,
    CDMCF_SECTION_TEMPORAL_TREES = 6,
    CDMCF_SECTION_TERM_WEIGHTS = 7,
    CDMCF_SECTION_STOPPING = 8,
    CDMCF_SECTION_CALIBRATION = 9,
    CDMCF_SECTION_SOURCES = 10,
    CDMCF_SECTION_STACK = 11,
    CDMCF_SECTION_LINKS = 12,
    CDMCF_SECTION_EXAMPLES = 13,
    CDMCF_SECTION_SMOOTHER = 14,
    CDMCF_SECTION_LABEL_LINKS = 15,
    CDMCF_SECTION_SETTINGS = 16,
    CDMCF_SECTION_CONCEPTS = 17,
    CDMCF_SECTION_LINK_WEIGHTS = 18,
    CDMCF_SECTION_CHAIN = 19,
    CDMCF_SECTION_EXCLUSIVE = 24,
    CDMCF_SECTION_DECODER = 25,
    CDMCF_SECTION_TRANSITIONS = 26,
    CDMCF_SECTION_CONTEXT_SHARES = 32
};

typedef struct {
    int32_t tag;
    const void *bytes;
    int64_t size;
} cdmcf_section;

/* Makes a model from its sections, with the same checks as reading a file. Neither checks that the
 * names are distinct UTF-8, or reads the notes; Python refuses a model that is wrong there. */
CDMCF_API cdmcf_status cdmcf_model_build(const cdmcf_section *sections, int32_t count,
                                         cdmcf_model **model);

/* Makes a model from a copy of a model file's bytes, which need not be trusted. */
CDMCF_API cdmcf_status cdmcf_model_parse(const void *bytes, int64_t size, cdmcf_model **model);
CDMCF_API void cdmcf_model_free(cdmcf_model *model);

/* NULL is the same as all zeros, which gives Python's defaults. */
typedef struct {
    const char *const *names; /* NULL, or a name for each concept */
    int32_t scale;            /* of the scores that the model will refine */
    int32_t method;           /* CDMCF_METHOD_ENERGY, or CDMCF_METHOD_AVERAGE (not normalised) */
    double tau;               /* this and the next two are as in cdmcf_miner_create */
    int32_t weak_splits;
    int32_t reach;
} cdmcf_fit_options;

/* Mines contextual and temporal relations from the rows of `videos` in `labels`, and makes the
 * model that fuses them with equal weights: Python's MCF(weights="equal"). A name that repeats
 * gives CDMCF_ERROR_ARGUMENT. Names must be UTF-8 for Python to load it, which is not checked. */
CDMCF_API cdmcf_status cdmcf_model_fit(const cdmcf_table *labels, const cdmcf_videos *videos,
                                       const cdmcf_fit_options *options, const cdmcf_run *run,
                                       cdmcf_model **model);

/* Sets the default method from scores that have no labels: Python's Refiner().fit(scores). The
 * model refines these scores and others of the same detector, and finds their events. If the rows
 * sum to 1, it gives each step one class. */
CDMCF_API cdmcf_status cdmcf_model_adapt(const cdmcf_table *scores, const cdmcf_videos *videos,
                                         int32_t scale, const cdmcf_run *run, cdmcf_model **model);

/* The same for a model that can stream: a step's result depends on at most `delay` later steps,
 * from 0 to CDMCF_MAX_DELAY. Python's Refiner(delay=delay).fit(scores). */
CDMCF_API cdmcf_status cdmcf_model_adapt_live(const cdmcf_table *scores, const cdmcf_videos *videos,
                                              int32_t scale, int32_t delay, const cdmcf_run *run,
                                              cdmcf_model **model);

/* Paths are as for fopen. Saving writes a draft beside `path` and then renames it, so an earlier
 * file stays whole if it fails. It refuses a path that exists and is not a regular file. */
CDMCF_API cdmcf_status cdmcf_model_load(const char *path, cdmcf_model **model);
CDMCF_API cdmcf_status cdmcf_model_save(const cdmcf_model *model, const char *path);

/* What these two return lives as long as the model. A name is NULL if there is none, and is not
 * checked to be UTF-8. */
CDMCF_API const void *cdmcf_model_bytes(const cdmcf_model *model, int64_t *size);
CDMCF_API const char *cdmcf_model_concept_name(const cdmcf_model *model, int32_t index);
CDMCF_API int32_t cdmcf_model_concept_count(const cdmcf_model *model);
CDMCF_API int32_t cdmcf_model_scale(const cdmcf_model *model);

/* How many later steps a result depends on, or -1 if it may depend on the whole video. */
CDMCF_API int32_t cdmcf_model_delay(const cdmcf_model *model);

/* 1 if the model gives each step exactly one class, else 0. */
CDMCF_API int32_t cdmcf_model_is_exclusive(const cdmcf_model *model);

enum {
    CDMCF_STOP_CONVERGED = 0,  /* the gradient is within the tolerance */
    CDMCF_STOP_PRECISION = 1,  /* float32 cannot find a lower energy */
    CDMCF_STOP_ITERATIONS = 2, /* the limit on iterations was reached */
    CDMCF_STOP_NOT_FINITE = 3  /* the energy overflowed at the start */
};

typedef struct {
    double energy;
    int32_t iterations;
    int32_t evaluations;
    int32_t stop;
} cdmcf_outcome;

/* Refines the rows of `videos` into `refined`, which has the shape of `scores`. Columns are in the
 * model's order and on its scale. A video's result does not depend on the other videos, to the
 * bit. `outcomes` is NULL, or receives how each video's minimisation ended. A model that still
 * has to adapt to its input gives CDMCF_ERROR_NOT_ADAPTED.
 *
 * A long video is cut into equal chunks of at most CDMCF_CHUNK_STEPS, as few as that allows.
 * Each is refined as a video together with CDMCF_CHUNK_OVERLAP steps on either side, and their
 * outcomes are summed. A video no longer than a chunk with both overlaps stays whole. */
CDMCF_API cdmcf_status cdmcf_model_apply(const cdmcf_model *model, const cdmcf_table *scores,
                                         const cdmcf_videos *videos, const cdmcf_run *run,
                                         double *refined, cdmcf_outcome *outcomes);

/* Rows `first` to `last` - 1 of a table. */
typedef struct {
    int64_t first, last;
} cdmcf_span;

/* The first `n_cues` cues of a Refiner of format 1 for the rows of `span`, as steps x cues x
 * concepts. docs/model-file.md lists them. */
CDMCF_API cdmcf_status cdmcf_model_cues(const cdmcf_model *model, const cdmcf_table *scores,
                                        const cdmcf_videos *videos, cdmcf_span span, int32_t n_cues,
                                        const cdmcf_run *run, float *cues);

/* ---- Events ---- */

/* A concept is present in rows `first` to `last` - 1. The confidence, from 0 to 1, ranks events. */
typedef struct {
    int64_t first, last;
    int32_t concept_index;
    float confidence;
} cdmcf_event;

typedef struct cdmcf_events cdmcf_events;

/* Finds the events in the rows of `videos`. `scores` are the detector's, as for cdmcf_model_apply,
 * and not refined ones. `decisions` is NULL, or has the shape of `scores` and receives 1 in the
 * cells of events and 0 in the others. A model of format 1, and one of the paper's methods, gives
 * CDMCF_ERROR_NO_DECODER.
 *
 * A long video is decoded in equal windows of at most CDMCF_WINDOW_STEPS, each together with
 * CDMCF_WINDOW_OVERLAP steps on either side, so only the events themselves grow with its length. */
CDMCF_API cdmcf_status cdmcf_model_decode(const cdmcf_model *model, const cdmcf_table *scores,
                                          const cdmcf_videos *videos, const cdmcf_run *run,
                                          int8_t *decisions, cdmcf_events **events);

/* In the order of `first`, then of the concept. They live as long as the handle. */
CDMCF_API const cdmcf_event *cdmcf_events_items(const cdmcf_events *events, int64_t *count);
CDMCF_API void cdmcf_events_free(cdmcf_events *events);

/* ---- Streams ---- */

/* One video as it arrives. Whatever the size of each push, it gives the rows of cdmcf_model_apply
 * and the events of cdmcf_model_decode, to the bit. It allocates nothing after it is made. Streams
 * on many threads may share a model, but each is for one thread at a time. */
typedef struct cdmcf_stream cdmcf_stream;

/* Hears of an event twice, during a push or a flush: when it has started, with a `last` of -1, and
 * when it has ended. Rows count from the video's start. It must not call the stream. */
typedef void (*cdmcf_event_handler)(void *user, const cdmcf_event *event);

/* The model must outlive the stream; one with no delay gives CDMCF_ERROR_NO_DELAY. `on_event` may
 * be NULL. Of `run`, only the instruction set is used. */
CDMCF_API cdmcf_status cdmcf_stream_create(const cdmcf_model *model, cdmcf_event_handler on_event,
                                           void *user, const cdmcf_run *run, cdmcf_stream **stream);
CDMCF_API void cdmcf_stream_free(cdmcf_stream *stream);

/* Takes the next rows, and writes the `n_ready` that now have the model's delay of rows after them.
 * `refined` is NULL, or has the shape of `scores`. A row of NaN is a step that was missed. After
 * CDMCF_ERROR_SCORE or CDMCF_ERROR_ARGUMENT, no row was taken and the stream is as it was. */
CDMCF_API cdmcf_status cdmcf_stream_push(cdmcf_stream *stream, const cdmcf_table *scores,
                                         double *refined, int64_t *n_ready);

/* Ends the video and its open events, and writes the rows that were held back. `refined` is NULL,
 * or has room for the model's delay of rows. The next push starts another video. */
CDMCF_API cdmcf_status cdmcf_stream_flush(cdmcf_stream *stream, double *refined, int64_t *n_ready);

/* ---- Pseudo-labels (Eq. 2 to 8) ---- */

/* Guesses labels from probabilities. `labels` has the shape of `scores`, and is -1 where a score is
 * NaN. */
CDMCF_API cdmcf_status cdmcf_pseudo_labels(const cdmcf_table *scores, const cdmcf_run *run,
                                           int8_t *labels);

#ifdef __cplusplus
}
#endif
#endif
