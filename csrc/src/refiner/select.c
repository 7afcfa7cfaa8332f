/* Finds an order statistic in linear time on average. */
#include "adapt.h"

/* Moves the values below `pivot`, or also those equal to it, to the front, with no branch. */
static int64_t move_forward(double *values, int64_t first, int64_t last, double pivot,
                            bool or_equal) {
    int64_t moved = first;
    for (int64_t i = first; i < last; i++) {
        const double value = values[i];
        values[i] = values[moved];
        values[moved] = value;
        moved += or_equal ? value <= pivot : value < pivot;
    }
    return moved;
}

double cdmcf_select(double *values, int64_t count, int64_t rank) {
    uint64_t random = 1; /* so that no pattern in time is a bad case */
    for (int64_t first = 0, last = count;;) {
        random = random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
        const double pivot = values[first + (int64_t)((random >> 32) % (uint64_t)(last - first))];
        const int64_t below = move_forward(values, first, last, pivot, false);
        if (rank < below) {
            last = below;
        } else if (below > first) {
            first = below;
        } else {
            first = move_forward(values, first, last, pivot, true);
            if (rank < first || first == below) /* which only a NaN can cause */
                return pivot;
        }
    }
}
