# The parts of cdmcf.h and binding.h that Python uses.
from libc.stdint cimport int32_t, int64_t


cdef extern from "binding.h" nogil:
    ctypedef int32_t status "cdmcf_status"

    enum:
        CDMCF_OK
        CDMCF_ERROR_MEMORY
        CDMCF_FLOAT32
        CDMCF_FLOAT64
        CDMCF_LABELS

    ctypedef struct cdmcf_table:
        const void *cells
        int64_t n_steps
        int32_t n_concepts
        int32_t type

    ctypedef struct cdmcf_videos:
        const int64_t *starts
        int64_t count

    ctypedef struct cdmcf_span:
        int64_t first
        int64_t last

    ctypedef struct cdmcf_run:
        int32_t isa
        int32_t (*progress)(void *, double) noexcept nogil
        void *user

    ctypedef struct cdmcf_section:
        int32_t tag
        const void *bytes
        int64_t size

    ctypedef struct cdmcf_judgements:
        const int64_t *rows
        const double *relevant
        const double *judged
        int64_t count

    ctypedef struct cdmcf_node:
        pass
    ctypedef struct cdmcf_outcome:
        pass
    ctypedef struct cdmcf_miner
    ctypedef struct cdmcf_forest
    ctypedef struct cdmcf_relations
    ctypedef struct cdmcf_model

    const char *cdmcf_version()
    const char *cdmcf_status_describe(status)
    int32_t cdmcf_isa_resolve(int32_t)

    status cdmcf_miner_create(const cdmcf_table *, const cdmcf_videos *, int32_t, double, int32_t,
                              int32_t, cdmcf_miner **)
    void cdmcf_miner_free(cdmcf_miner *)
    status cdmcf_miner_grow(const cdmcf_miner *, int32_t, int32_t, const cdmcf_run *,
                            cdmcf_forest **)
    const cdmcf_node *cdmcf_forest_nodes(const cdmcf_forest *, int64_t *)
    void cdmcf_forest_free(cdmcf_forest *)

    status cdmcf_relations_create(const cdmcf_node *, int64_t, int32_t, int32_t, cdmcf_relations **)
    void cdmcf_relations_free(cdmcf_relations *)
    status cdmcf_relations_infer(const cdmcf_relations *, const cdmcf_table *, const cdmcf_videos *,
                                 const cdmcf_run *, double *)

    status cdmcf_model_build(const cdmcf_section *, int32_t, cdmcf_model **)
    status cdmcf_model_parse(const void *, int64_t, cdmcf_model **)
    void cdmcf_model_free(cdmcf_model *)
    int32_t cdmcf_model_concept_count(const cdmcf_model *)
    const void *cdmcf_model_bytes(const cdmcf_model *, int64_t *)
    const cdmcf_section *cdmcf_model_sections(const cdmcf_model *, int32_t *)
    status cdmcf_model_apply_span(const cdmcf_model *, const cdmcf_table *, const cdmcf_videos *,
                                  cdmcf_span, const cdmcf_run *, double *, cdmcf_outcome *)
    status cdmcf_model_cues(const cdmcf_model *, const cdmcf_table *, const cdmcf_videos *,
                            cdmcf_span, int32_t, const cdmcf_run *, float *)
    status cdmcf_model_energy(const cdmcf_model *, const cdmcf_table *, const cdmcf_videos *,
                              const double *, const cdmcf_run *, double *, double *)

    status cdmcf_pseudo_thresholds(const cdmcf_table *, const cdmcf_run *, double *)
    status cdmcf_average_precision(const cdmcf_table *, const cdmcf_table *, int32_t, int32_t,
                                   const cdmcf_run *, double *)

    status cdmcf_precision_ascent(const cdmcf_judgements *, const float *, float,
                                  const cdmcf_run *, float *)
    status cdmcf_coordinate_search(const cdmcf_judgements *, const cdmcf_table *, double, double,
                                   int32_t, const cdmcf_run *, double *, double *)


cdef extern from "binding.h" nogil:
    int32_t cdmcf_rows_sum_to_one(const cdmcf_table *, int32_t)

    ctypedef struct cdmcf_event:
        int64_t first
        int64_t last
        int32_t concept_index
        float confidence

    ctypedef struct cdmcf_candidate:
        pass
    ctypedef struct cdmcf_events

    ctypedef struct cdmcf_candidate_list:
        cdmcf_candidate *items
        float *features
        int64_t count
        int64_t room
        int64_t features_room

    int64_t cdmcf_decoder_size(int32_t)
    void cdmcf_decoder_from_lengths(const double *, const double *, int32_t, int32_t, int64_t,
                                    void *)
    status cdmcf_score_statistics(const cdmcf_table *, const cdmcf_videos *, int32_t,
                                  const cdmcf_run *, double *)
    status cdmcf_model_decode_refined(const cdmcf_model *, const cdmcf_table *, const double *,
                                      const cdmcf_videos *, const cdmcf_run *, cdmcf_events **)
    const cdmcf_event *cdmcf_events_items(const cdmcf_events *, int64_t *)
    void cdmcf_events_free(cdmcf_events *)
    status cdmcf_model_candidates(const cdmcf_model *, const cdmcf_table *, const double *,
                                  const cdmcf_videos *, const cdmcf_run *, cdmcf_candidate_list *)
    void cdmcf_candidate_list_free(cdmcf_candidate_list *)
    void cdmcf_candidates_choose(cdmcf_candidate *, int64_t)

    ctypedef struct cdmcf_stream
    ctypedef void (*cdmcf_event_handler)(void *, const cdmcf_event *) noexcept nogil

    status cdmcf_stream_create(const cdmcf_model *, cdmcf_event_handler, void *, const cdmcf_run *,
                               cdmcf_stream **)
    void cdmcf_stream_free(cdmcf_stream *)
    status cdmcf_stream_push(cdmcf_stream *, const cdmcf_table *, double *, int64_t *)
    status cdmcf_stream_flush(cdmcf_stream *, double *, int64_t *)


cdef extern from "refiner/interface.h" nogil:
    ctypedef struct cdmcf_coefficients:
        pass

    ctypedef struct cdmcf_label_summary:
        const double *rates
        const double *ends
        const int32_t *sources
        int64_t n_sources
        const float *links
        const double *courses
        const float *chain

    ctypedef struct cdmcf_adapt_options:
        int32_t scale
        int32_t exclusive
        int32_t delay
        int32_t weights_only
        const cdmcf_label_summary *labels
        const cdmcf_coefficients *coefficients
        double *statistics

    int32_t cdmcf_model_delay(const cdmcf_model *)
    status cdmcf_model_adapt_with(const cdmcf_table *, const cdmcf_videos *,
                                  const cdmcf_adapt_options *, const cdmcf_run *, cdmcf_model **)
    status cdmcf_model_features(const cdmcf_model *, const cdmcf_table *, const cdmcf_videos *,
                                const int32_t *, const cdmcf_run *, float *, float *)
    status cdmcf_model_logits(const cdmcf_model *, const cdmcf_table *, const cdmcf_run *, float *)
