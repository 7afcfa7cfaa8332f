/* Decodes one video a step at a time, for a decoder whose lag is not negative.
 *
 * A change of state is made once the evidence for it passes a penalty, and is dated back to where
 * that evidence began, but by no more than the lag. Memory is fixed, and only creation allocates.
 */
#ifndef CDMCF_DECODER_TRACKER_H
#define CDMCF_DECODER_TRACKER_H

#include "section.h"

typedef struct cdmcf_tracker cdmcf_tracker;

/* The decoder must outlive the tracker. */
cdmcf_status cdmcf_tracker_create(const cdmcf_decoder *decoder, cdmcf_tracker **tracker);
void cdmcf_tracker_free(cdmcf_tracker *tracker);

/* Each returns the events that have just started or ended, at most two for each concept, which last
 * until the next call. Steps count from the video's start. An event that has started has a `last`
 * of -1, and comes again when it ends. `raw` is on the model's scale, and may hold NaN. */
const cdmcf_event *cdmcf_tracker_push(cdmcf_tracker *tracker, const double *raw,
                                      const double *refined, int64_t *count);

/* Ends the video, and is then ready for another. */
const cdmcf_event *cdmcf_tracker_flush(cdmcf_tracker *tracker, int64_t *count);

#endif
