/* Each contextual tree is replaced by its mean slopes, which gives a Gauss-Newton Hessian that is
 * the same at every step. Its factorised sparse approximate inverse (Kolotilina and Yeremin) is
 * positive definite by construction. */
#include "preconditioner.h"

enum {
    MOST_CONCEPTS = 1024, /* the Hessian is dense while it is factorised */
    MOST_PARTNERS = 32,   /* of a concept in the factor */
    SPLITS_A_PARTNER = 4, /* which keeps the factor's cost near a tenth of the trees' */
    LEAST_STEPS = 24      /* a shorter video would leave most of a tile's lanes idle */
};

typedef struct {
    int64_t width;
    float *hessian; /* the lower triangle, scaled to a diagonal of ones, which is not stored */
    float *slopes;  /* of one tree's residual, by concept */
} coupling;

static void add_tree(const coupling *k, const cdmcf_term *term, int32_t concept,
                     const float *diagonal) {
    const cdmcf_tree *tree = &term->relations->trees[concept];
    const float *slopes = term->relations->slopes + (tree->splits - term->relations->splits);
    memset(k->slopes, 0, (size_t)k->width * sizeof(float));
    k->slopes[concept] = -1;
    for (int64_t s = 0; s < tree->n_splits; s++)
        k->slopes[tree->splits[s].row] += slopes[s];
    for (int64_t c = 0; c < k->width; c++)
        k->slopes[c] *= sqrtf(2 * term->weights[concept] / diagonal[c]);
    for (int64_t i = 0; i < k->width; i++) {
        const float slope = k->slopes[i];
        for (int64_t j = 0; slope != 0 && j < i; j++)
            k->hessian[i * k->width + j] += slope * k->slopes[j];
    }
}

/* The earlier concepts that `concept` is most strongly coupled with, strongest first. */
static int32_t choose_partners(const coupling *k, int32_t concept, int32_t most,
                               int32_t *partners) {
    const float *row = k->hessian + concept * k->width;
    int32_t count = 0;
    for (int32_t c = 0; c < concept; c++) {
        if (fabsf(row[c]) <= (count == most ? fabsf(row[partners[most - 1]]) : 0))
            continue;
        count = CDMCF_MIN(count + 1, most);
        int32_t place = count - 1;
        for (; place > 0 && fabsf(row[partners[place - 1]]) < fabsf(row[c]); place--)
            partners[place] = partners[place - 1];
        partners[place] = c;
    }
    return count;
}

/* The last row of the inverse of the Cholesky factor of the Hessian among `members`. False if that
 * is close to singular, as it may be where the diagonal is a poor estimate. */
static bool solve_row(const coupling *k, const int32_t *members, int32_t count, double *row) {
    double lower[MOST_PARTNERS + 1][MOST_PARTNERS + 1];
    for (int32_t i = 0; i < count; i++) {
        for (int32_t j = 0; j <= i; j++) {
            const int32_t a = members[i], b = members[j];
            double rest = i == j ? 1 : k->hessian[CDMCF_MAX(a, b) * k->width + CDMCF_MIN(a, b)];
            for (int32_t m = 0; m < j; m++)
                rest -= lower[i][m] * lower[j][m];
            if (i == j && !(rest > 0.1))
                return false;
            lower[i][j] = i == j ? sqrt(rest) : rest / lower[j][j];
        }
    }
    for (int32_t i = count - 1; i >= 0; i--) {
        double rest = i == count - 1;
        for (int32_t j = i + 1; j < count; j++)
            rest -= lower[j][i] * row[j];
        row[i] = rest / lower[i][i];
    }
    return true;
}

static void factorise(const coupling *k, int32_t most_partners, const cdmcf_sparse *factor) {
    int32_t filled = 0;
    for (int32_t c = 0; c < k->width; c++) {
        int32_t members[MOST_PARTNERS + 1];
        double row[MOST_PARTNERS + 1];
        int32_t count = choose_partners(k, c, most_partners, members);
        members[count] = c;
        while (!solve_row(k, members, count + 1, row))
            members[count /= 2] = c;
        for (int32_t m = 0; m <= count; m++)
            factor->entries[filled++] = (cdmcf_sparse_entry){members[m], (float)row[m]};
        factor->starts[c + 1] = filled;
    }
}

static void transpose(const cdmcf_sparse *from, const cdmcf_sparse *to) {
    for (int32_t e = 0; e < from->starts[from->n_rows]; e++)
        to->starts[from->entries[e].column]++;
    for (int32_t row = 0; row < to->n_rows; row++)
        to->starts[row + 1] += to->starts[row];
    for (int32_t row = 0; row < from->n_rows; row++)
        for (int32_t e = from->starts[row]; e < from->starts[row + 1]; e++)
            to->entries[--to->starts[from->entries[e].column]] =
                (cdmcf_sparse_entry){row, from->entries[e].value};
}

static bool allocate_sparse(cdmcf_sparse *matrix, int32_t n_rows, int32_t most_a_row) {
    *matrix = (cdmcf_sparse){n_rows, cdmcf_allocate(n_rows + 1, sizeof(int32_t)),
                             cdmcf_allocate(n_rows * most_a_row, sizeof(cdmcf_sparse_entry))};
    return matrix->starts && matrix->entries;
}

cdmcf_status cdmcf_preconditioner_init(cdmcf_preconditioner *p, const cdmcf_term *terms,
                                       int32_t n_terms, int32_t n_concepts, const float *diagonal) {
    *p = (cdmcf_preconditioner){0};
    int64_t n_splits = 0;
    for (const cdmcf_term *term = terms; term < terms + n_terms; term++)
        for (int32_t c = 0; term->relations->kind == CDMCF_CONTEXT && c < n_concepts; c++)
            n_splits += term->relations->trees[c].n_splits;
    const int32_t partners =
        (int32_t)CDMCF_MIN(MOST_PARTNERS, n_splits / n_concepts / SPLITS_A_PARTNER);
    if (partners == 0 || n_concepts > MOST_CONCEPTS)
        return CDMCF_OK;

    const coupling k = {n_concepts, cdmcf_allocate(n_concepts * n_concepts, sizeof(float)),
                        cdmcf_allocate(n_concepts, sizeof(float))};
    const bool has_room = k.hessian && k.slopes &&
                          allocate_sparse(&p->factor, n_concepts, partners + 1) &&
                          allocate_sparse(&p->transposed, n_concepts, partners + 1);
    if (has_room) {
        for (const cdmcf_term *term = terms; term < terms + n_terms; term++)
            for (int32_t c = 0; term->relations->kind == CDMCF_CONTEXT && c < n_concepts; c++)
                add_tree(&k, term, c, diagonal);
        factorise(&k, partners, &p->factor);
        transpose(&p->factor, &p->transposed);
    }
    cdmcf_release(k.hessian);
    cdmcf_release(k.slopes);
    return has_room ? CDMCF_OK : CDMCF_ERROR_MEMORY;
}

void cdmcf_preconditioner_free(cdmcf_preconditioner *p) {
    cdmcf_release(p->factor.starts);
    cdmcf_release(p->factor.entries);
    cdmcf_release(p->transposed.starts);
    cdmcf_release(p->transposed.entries);
}

bool cdmcf_preconditioner_apply(const cdmcf_preconditioner *p, const cdmcf_sweep *sweep,
                                int64_t n_steps, const float *scale, const float *gradient,
                                float *result) {
    if (p->factor.n_rows == 0 || n_steps < LEAST_STEPS)
        return false;
    const cdmcf_kernels *kernels = sweep->kernels;
    const int64_t block = kernels->block;
    for (int64_t first = 0; first < n_steps; first += block) {
        const int64_t length = CDMCF_MIN(block, n_steps - first);
        if (length < block) /* or what idle lanes hold would grow with every product */
            memset(sweep->tile, 0, (size_t)sweep->tile_size * sizeof(float));
        for (int64_t c = 0, at = first; c < sweep->n_concepts; c++, at += n_steps)
            kernels->times_root(gradient + at, scale + at, length, sweep->tile + c * block);
        kernels->sparse_product(&p->factor, sweep->tile, sweep->gradient_tile);
        kernels->sparse_product(&p->transposed, sweep->gradient_tile, sweep->tile);
        for (int64_t c = 0, at = first; c < sweep->n_concepts; c++, at += n_steps)
            kernels->times_root(sweep->tile + c * block, scale + at, length, result + at);
    }
    return true;
}
