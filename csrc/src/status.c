#include "cdmcf.h"

const char *cdmcf_version(void) { return CDMCF_VERSION; }

const char *cdmcf_status_describe(cdmcf_status status) {
    switch (status) {
    case CDMCF_OK:
        return "success";
    case CDMCF_ERROR_MEMORY:
        return "out of memory";
    case CDMCF_ERROR_ARGUMENT:
        return "an argument is missing, out of range or of the wrong shape";
    case CDMCF_ERROR_CANCELLED:
        return "cancelled";
    case CDMCF_ERROR_ISA:
        return "this CPU lacks the instruction set that was asked for";
    case CDMCF_ERROR_SCORE:
        return "a score is infinite, or a probability lies outside [0, 1]";
    case CDMCF_ERROR_NOT_A_MODEL:
        return "not a cdmcf model; make one with 'cdmcf fit'";
    case CDMCF_ERROR_NEWER_MODEL:
        return "the model was saved by a newer cdmcf; upgrade to open it";
    case CDMCF_ERROR_DAMAGED_MODEL:
        return "the model is damaged: its parts do not fit together; fit it again";
    case CDMCF_ERROR_TRUNCATED_MODEL:
        return "the model is truncated; copy it again or fit it again";
    case CDMCF_ERROR_ALTERED_MODEL:
        return "the model was altered after it was saved; copy it again or fit it again";
    case CDMCF_ERROR_FILE:
        return "the file could not be read or written";
    case CDMCF_ERROR_NOT_ADAPTED:
        return "the model adapts to its input; freeze it with adapt() in Python and save it again";
    case CDMCF_ERROR_NO_DECODER:
        return "the model has no decoder; fit a Refiner, or cut the refined scores at a threshold";
    case CDMCF_ERROR_NO_DELAY:
        return "the model needs whole videos; to stream, make one with a delay: Refiner(delay=8), "
               "'cdmcf fit --delay 8' or cdmcf_model_adapt_live";
    default:
        return "unknown status";
    }
}
