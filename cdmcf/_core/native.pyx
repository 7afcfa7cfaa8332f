# cython: language_level=3, auto_pickle=False, freethreading_compatible=True
"""Turns arrays into the C library's arguments, and its status codes into exceptions."""

from cpython.buffer cimport (
    PyBUF_C_CONTIGUOUS,
    PyBUF_FORMAT,
    PyBUF_WRITABLE,
    PyBuffer_Release,
    PyObject_GetBuffer,
)
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.stdint cimport int32_t, int64_t

cimport cdmcf._core.library as c  # the form in which cythonize notices a change to the .pxd


cdef extern from "cdmcf.h":
    cpdef enum:
        MAX_STEPS "CDMCF_MAX_STEPS"
        MAX_CONCEPTS "CDMCF_MAX_CONCEPTS"
        MAX_REACH "CDMCF_MAX_REACH"
        MAX_DELAY "CDMCF_MAX_DELAY"
        CHUNK_STEPS "CDMCF_CHUNK_STEPS"
        CHUNK_OVERLAP "CDMCF_CHUNK_OVERLAP"
        WINDOW_STEPS "CDMCF_WINDOW_STEPS"


cdef extern from "binding.h":
    cpdef enum:
        FEATURES "CDMCF_FEATURES"
        STATISTICS "CDMCF_STATISTICS"
        MAX_LINK_INPUTS "CDMCF_MAX_LINK_INPUTS"
        MAX_CHAIN "CDMCF_MAX_CHAIN"
        LIVE_LAG "CDMCF_LIVE_LAG"
        EVENT_FEATURES "CDMCF_EVENT_FEATURES"
        FEATURE_LOGIT "CDMCF_FEATURE_LOGIT"
        SCORE_STATISTICS "CDMCF_SCORE_STATISTICS"


cdef int check(c.status status) except -1:
    if status == c.CDMCF_ERROR_MEMORY:
        raise MemoryError("out of memory; work on fewer or shorter videos at a time")
    if status != c.CDMCF_OK:
        raise ValueError(c.cdmcf_status_describe(status).decode())
    return 0


# The addresses below stay good for as long as the caller holds the array.
cdef void *address(array, int64_t size, bint writable=True) except? NULL:
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS | (PyBUF_WRITABLE if writable else 0))
    cdef void *start = view.buf
    cdef int64_t found = view.len
    PyBuffer_Release(&view)
    if found != size:
        raise ValueError(f"expected an array of {size} bytes, not {found}")
    return start


cdef c.cdmcf_table as_table(array) except *:
    cdef Py_buffer view
    cdef c.cdmcf_table table
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT)
    cdef char code = view.format[0] if view.ndim == 2 else 0
    if code:
        table = c.cdmcf_table(view.buf, view.shape[0], <int32_t>view.shape[1], c.CDMCF_LABELS)
    PyBuffer_Release(&view)
    if code == b"f":
        table.type = c.CDMCF_FLOAT32
    elif code == b"d":
        table.type = c.CDMCF_FLOAT64
    elif code != b"b":
        raise TypeError("expected a matrix of float32, float64 or int8")
    return table


cdef double *same_shape(array, c.cdmcf_table table, bint writable=True) except? NULL:
    return <double *>address(array, table.n_steps * table.n_concepts * sizeof(double), writable)


cdef c.cdmcf_videos as_videos(starts) except *:
    cdef int64_t count = len(starts)
    return c.cdmcf_videos(<int64_t *>address(starts, count * sizeof(int64_t), False), count - 1)


def version():
    return c.cdmcf_version().decode()


def resolve_isa(int32_t isa):
    return c.cdmcf_isa_resolve(isa)


cdef int32_t is_cancelled(void *flag, double _done) noexcept nogil:
    return (<int32_t *>flag)[0]


cdef class Run:
    """What the calls of one job share: an instruction set, and a flag that stops them."""

    cdef c.cdmcf_run run
    cdef int32_t cancelled

    def __cinit__(self, int32_t isa):
        self.run = c.cdmcf_run(isa, is_cancelled, &self.cancelled)

    def cancel(self):
        self.cancelled = 1


cdef class Miner:
    cdef c.cdmcf_miner *miner

    def __cinit__(self, labels, starts, int32_t kind, double tau, int32_t weak, int32_t reach):
        cdef c.cdmcf_table table = as_table(labels)
        cdef c.cdmcf_videos videos = as_videos(starts)
        with nogil:
            status = c.cdmcf_miner_create(&table, &videos, kind, tau, weak, reach, &self.miner)
        check(status)

    def __dealloc__(self):
        c.cdmcf_miner_free(self.miner)

    def grow(self, int32_t first, int32_t last, Run run not None):
        cdef c.cdmcf_forest *forest
        cdef int64_t count
        with nogil:
            status = c.cdmcf_miner_grow(self.miner, first, last, &run.run, &forest)
        check(status)
        try:
            nodes = <const char *>c.cdmcf_forest_nodes(forest, &count)
            return nodes[:count * sizeof(c.cdmcf_node)]
        finally:
            c.cdmcf_forest_free(forest)


cdef class Trees:
    cdef c.cdmcf_relations *relations

    def __cinit__(self, nodes, int32_t n_concepts, int32_t kind):
        cdef int64_t count = len(nodes)
        first = <c.cdmcf_node *>address(nodes, count * sizeof(c.cdmcf_node), False)
        check(c.cdmcf_relations_create(first, count, n_concepts, kind, &self.relations))

    def __dealloc__(self):
        c.cdmcf_relations_free(self.relations)

    def infer(self, scores, starts, inferred, Run run not None):
        cdef c.cdmcf_table table = as_table(scores)
        cdef c.cdmcf_videos videos = as_videos(starts)
        cdef double *output = same_shape(inferred, table)
        with nogil:
            status = c.cdmcf_relations_infer(self.relations, &table, &videos, &run.run, output)
        check(status)


cdef class Model:
    """Made from a model file's bytes, or from a list of (tag, bytes) sections."""

    cdef c.cdmcf_model *model

    def __cinit__(self, source):
        if isinstance(source, bytes):
            check(c.cdmcf_model_parse(<const char *>source, len(source), &self.model))
            return
        sections = <c.cdmcf_section *>PyMem_Calloc(len(source) + 1, sizeof(c.cdmcf_section))
        if not sections:
            raise MemoryError
        try:
            for k, (tag, content) in enumerate(source):
                sections[k] = c.cdmcf_section(tag, <const char *>content, len(content))
            check(c.cdmcf_model_build(sections, <int32_t>len(source), &self.model))
        finally:
            PyMem_Free(sections)

    def __dealloc__(self):
        c.cdmcf_model_free(self.model)

    def to_bytes(self):
        cdef int64_t size
        content = <const char *>c.cdmcf_model_bytes(self.model, &size)
        return content[:size]

    def sections(self, *tags):
        """A copy of each section that has one of `tags` or, with none, of all."""
        cdef int32_t count
        cdef const c.cdmcf_section *found = c.cdmcf_model_sections(self.model, &count)
        return [
            (part.tag, (<const char *>part.bytes)[:part.size])
            for part in found[:count]
            if not tags or part.tag in tags
        ]

    def apply(self, scores, starts, int64_t first, refined, outcomes, Run run not None):
        """Fill `refined` with the rows from `first` on."""
        cdef c.cdmcf_table table = as_table(scores)
        cdef c.cdmcf_videos videos = as_videos(starts)
        cdef c.cdmcf_span span = c.cdmcf_span(first, first + len(refined))
        output = <double *>address(refined, len(refined) * table.n_concepts * sizeof(double))
        cdef c.cdmcf_outcome *ends = NULL
        if outcomes is not None:
            ends = <c.cdmcf_outcome *>address(outcomes, videos.count * sizeof(c.cdmcf_outcome))
        with nogil:
            status = c.cdmcf_model_apply_span(
                self.model, &table, &videos, span, &run.run, output, ends
            )
        check(status)

    def delay(self):
        return c.cdmcf_model_delay(self.model)

    def logits(self, scores, logits, Run run not None):
        cdef c.cdmcf_table table = as_table(scores)
        output = <float *>address(logits, table.n_steps * table.n_concepts * sizeof(float))
        with nogil:
            status = c.cdmcf_model_logits(self.model, &table, &run.run, output)
        check(status)

    def features(self, scores, starts, slots, features, link_inputs, Run run not None):
        """`slots` and `link_inputs` have the rows of `starts`; the caller sees to their width."""
        cdef c.cdmcf_table table = as_table(scores)
        cdef c.cdmcf_videos videos = as_videos(starts)
        cdef int64_t n_rows = starts[-1] - starts[0]
        places = <int32_t *>address(slots, n_rows * table.n_concepts * sizeof(int32_t), False)
        found = <float *>address(features, len(features) * <int64_t>FEATURES * sizeof(float))
        inputs = <float *>address(link_inputs, n_rows * link_inputs.shape[1] * sizeof(float))
        with nogil:
            status = c.cdmcf_model_features(
                self.model, &table, &videos, places, &run.run, found, inputs
            )
        check(status)

    def cues(self, scores, starts, int64_t first, cues, Run run not None):
        cdef c.cdmcf_table table = as_table(scores)
        cdef c.cdmcf_videos videos = as_videos(starts)
        cdef c.cdmcf_span span = c.cdmcf_span(first, first + len(cues))
        cdef int32_t count = cues.shape[1]
        output = <float *>address(cues, len(cues) * count * table.n_concepts * sizeof(float))
        with nogil:
            status = c.cdmcf_model_cues(self.model, &table, &videos, span, count, &run.run, output)
        check(status)

    def energy(self, scores, starts, point, gradient, Run run not None):
        cdef c.cdmcf_table table = as_table(scores)
        cdef c.cdmcf_videos videos = as_videos(starts)
        cdef const double *at = same_shape(point, table, False)
        cdef double *slopes = same_shape(gradient, table)
        cdef double value
        with nogil:
            status = c.cdmcf_model_energy(self.model, &table, &videos, at, &run.run, &value, slopes)
        check(status)
        return value

    def decode(self, scores, refined, starts, Run run not None):
        """The bytes of the events. `refined` may be None."""
        cdef c.cdmcf_table table = as_table(scores)
        cdef c.cdmcf_videos videos = as_videos(starts)
        cdef const double *given = NULL if refined is None else same_shape(refined, table, False)
        cdef c.cdmcf_events *events
        cdef int64_t count
        with nogil:
            status = c.cdmcf_model_decode_refined(
                self.model, &table, given, &videos, &run.run, &events
            )
        check(status)
        try:
            items = c.cdmcf_events_items(events, &count)
            return copied(items, count * sizeof(c.cdmcf_event))
        finally:
            c.cdmcf_events_free(events)

    def candidates(self, scores, refined, starts, Run run not None):
        """The bytes of the candidates, and of their features. `refined` may be None."""
        cdef c.cdmcf_table table = as_table(scores)
        cdef c.cdmcf_videos videos = as_videos(starts)
        cdef const double *given = NULL if refined is None else same_shape(refined, table, False)
        cdef c.cdmcf_candidate_list found = c.cdmcf_candidate_list(NULL, NULL, 0, 0, 0)
        with nogil:
            status = c.cdmcf_model_candidates(self.model, &table, given, &videos, &run.run, &found)
        try:
            check(status)
            return (
                copied(found.items, found.count * sizeof(c.cdmcf_candidate)),
                copied(found.features, found.count * <int64_t>EVENT_FEATURES * sizeof(float)),
            )
        finally:
            c.cdmcf_candidate_list_free(&found)


cdef void note_event(void *stream, const c.cdmcf_event *event) noexcept with gil:
    change = event.concept_index, event.first, event.last, event.confidence
    (<Stream>stream).changes.append(change)


cdef class Stream:
    """For one thread at a time. Each call returns how many rows it wrote, and a list of events."""

    cdef c.cdmcf_stream *stream
    cdef Model model  # which must outlive it
    cdef int64_t held_cells
    cdef list changes

    def __cinit__(self, Model model not None, bint decodes, Run run not None):
        cdef c.cdmcf_event_handler on_event = NULL
        if decodes:
            on_event = note_event
        self.model = model
        check(c.cdmcf_stream_create(model.model, on_event, <void *>self, &run.run, &self.stream))
        self.held_cells = model.delay() * c.cdmcf_model_concept_count(model.model)

    def __dealloc__(self):
        c.cdmcf_stream_free(self.stream)

    def push(self, scores, refined):
        cdef c.cdmcf_table table = as_table(scores)
        cdef double *output = same_shape(refined, table)
        cdef int64_t count
        self.changes = []
        with nogil:
            status = c.cdmcf_stream_push(self.stream, &table, output, &count)
        check(status)
        return count, self.changes

    def flush(self, refined):
        output = <double *>address(refined, self.held_cells * sizeof(double))
        cdef int64_t count
        self.changes = []
        with nogil:
            status = c.cdmcf_stream_flush(self.stream, output, &count)
        check(status)
        return count, self.changes


cdef bytes copied(const void *start, int64_t size):
    return (<const char *>start)[:size] if size else b""


def choose_candidates(candidates):
    cdef int64_t count = len(candidates)
    first = <c.cdmcf_candidate *>address(candidates, count * sizeof(c.cdmcf_candidate))
    c.cdmcf_candidates_choose(first, count)


cdef c.cdmcf_label_summary as_label_summary(labels, int64_t width) except *:
    rates, ends, sources, links, courses, chain = labels
    cdef int64_t count = len(sources)
    cdef float *moves = NULL
    if chain is not None:
        moves = <float *>address(chain, (1 + width) * width * sizeof(float), False)
    return c.cdmcf_label_summary(
        <double *>address(rates, width * sizeof(double), False),
        <double *>address(ends, width * sizeof(double), False),
        <int32_t *>address(sources, count * sizeof(int32_t), False),
        count,
        <float *>address(links, 2 * count * width * sizeof(float), False),
        <double *>address(courses, 2 * width * sizeof(double), False),
        moves,
    )


def adapt(
    scores,
    starts,
    int32_t scale,
    bint exclusive,
    int32_t delay,
    bint weights_only,
    labels,
    coefficients,
    statistics,
    Run run not None,
):
    """The bytes of a Refiner's model. Each of the last three arrays may be None."""
    cdef c.cdmcf_table table = as_table(scores)
    cdef c.cdmcf_videos videos = as_videos(starts)
    cdef c.cdmcf_adapt_options options = c.cdmcf_adapt_options(
        scale, exclusive, delay, weights_only, NULL, NULL, NULL
    )
    cdef c.cdmcf_label_summary summary
    cdef c.cdmcf_model *model
    cdef int64_t size = table.n_concepts * <int64_t>STATISTICS * sizeof(double)
    if labels is not None:
        summary = as_label_summary(labels, table.n_concepts)
        options.labels = &summary
    if coefficients is not None:
        options.coefficients = <c.cdmcf_coefficients *>address(
            coefficients, sizeof(c.cdmcf_coefficients), False
        )
    if statistics is not None:
        options.statistics = <double *>address(statistics, size)
    with nogil:
        status = c.cdmcf_model_adapt_with(&table, &videos, &options, &run.run, &model)
    check(status)
    try:
        content = c.cdmcf_model_bytes(model, &size)
        return copied(content, size)
    finally:
        c.cdmcf_model_free(model)


def decoder_from_lengths(log_lengths, spreads, bint exclusive, int64_t lag, section):
    cdef int32_t count = <int32_t>len(log_lengths)
    means = <double *>address(log_lengths, count * sizeof(double), False)
    deviations = <double *>address(spreads, count * sizeof(double), False)
    cdef void *output = address(section, c.cdmcf_decoder_size(count))
    c.cdmcf_decoder_from_lengths(means, deviations, count, exclusive, lag, output)


def score_statistics(scores, starts, int32_t scale, statistics, Run run not None):
    cdef c.cdmcf_table table = as_table(scores)
    cdef c.cdmcf_videos videos = as_videos(starts)
    cdef int64_t size = table.n_concepts * (<int64_t>SCORE_STATISTICS + 1) * sizeof(double)
    output = <double *>address(statistics, size)
    check(c.cdmcf_score_statistics(&table, &videos, scale, &run.run, output))


def rows_sum_to_one(scores, int32_t scale):
    cdef c.cdmcf_table table = as_table(scores)
    return bool(c.cdmcf_rows_sum_to_one(&table, scale))


def pseudo_thresholds(scores, thresholds, Run run not None):
    cdef c.cdmcf_table table = as_table(scores)
    output = <double *>address(thresholds, table.n_concepts * sizeof(double))
    with nogil:
        status = c.cdmcf_pseudo_thresholds(&table, &run.run, output)
    check(status)


def average_precision(labels, scores, int32_t first, int32_t last, precisions, Run run not None):
    cdef c.cdmcf_table truth = as_table(labels), table = as_table(scores)
    output = <double *>address(precisions, table.n_concepts * sizeof(double))
    with nogil:
        status = c.cdmcf_average_precision(&truth, &table, first, last, &run.run, output)
    check(status)


cdef c.cdmcf_judgements as_judgements(query) except *:
    rows, relevant, judged = query
    cdef int64_t count = len(rows)
    return c.cdmcf_judgements(
        <int64_t *>address(rows, count * sizeof(int64_t), False),
        <double *>address(relevant, count * sizeof(double), False),
        <double *>address(judged, count * sizeof(double), False),
        count,
    )


def precision_ascent(query, scores, float blur, ascent, Run run not None):
    cdef c.cdmcf_judgements judged = as_judgements(query)
    cdef const float *values = <float *>address(scores, judged.count * sizeof(float), False)
    output = <float *>address(ascent, judged.count * sizeof(float))
    with nogil:
        status = c.cdmcf_precision_ascent(&judged, values, blur, &run.run, output)
    check(status)


def coordinate_search(
    query, scores, double lowest, double highest, int32_t most, weights, Run run not None
):
    cdef c.cdmcf_judgements judged = as_judgements(query)
    cdef c.cdmcf_table table = as_table(scores)
    point = <double *>address(weights, table.n_concepts * sizeof(double))
    cdef double precision
    with nogil:
        status = c.cdmcf_coordinate_search(
            &judged, &table, lowest, highest, most, &run.run, point, &precision
        )
    check(status)
    return precision


def best_products(records, scales, bounds, shots, weights, best):
    """Fill `best` with each shot's largest scaled product of `weights` and a record's first bytes.

    Shot `i` owns the records from `bounds[i]` up to `bounds[i + 1]`; one with none is left as it
    is. NumPy has no fast product of 8-bit integers.
    """
    cdef int64_t n_records = len(records), size = records.shape[1], width = len(weights)
    cdef int64_t count = len(shots), i, row, k
    if width > size or (count and not 0 <= shots.min() <= shots.max() < len(bounds) - 1):
        raise ValueError("the weights or the shots do not fit the records")
    cdef const signed char *values = <signed char *>address(records, n_records * size, False)
    cdef const float *steps = <float *>address(scales, n_records * sizeof(float), False)
    cdef const int64_t *firsts = <int64_t *>address(bounds, len(bounds) * sizeof(int64_t), False)
    cdef const int64_t *chosen = <int64_t *>address(shots, count * sizeof(int64_t), False)
    cdef const short *factors = <short *>address(weights, width * sizeof(short), False)
    cdef float *output = <float *>address(best, count * sizeof(float))
    cdef int32_t total
    with nogil:
        for i in range(count):
            for row in range(firsts[chosen[i]], min(firsts[chosen[i] + 1], n_records)):
                total = 0
                for k in range(width):
                    total += values[row * size + k] * factors[k]
                if row == firsts[chosen[i]] or total * steps[row] > output[i]:
                    output[i] = total * steps[row]
