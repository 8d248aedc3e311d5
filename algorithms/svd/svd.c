/* The truncated SVD, and with --centre principal components. Absent entries are zeros. A user is their row of
 * U S, an item is its row of V, and an item's bias is its column's mean. An epoch is a pass of subspace
 * iteration. */
#include <string.h>

#include "algorithms/settings.h"
#include "algorithms/svd/subspace.h"
#include "base/dense.h"
#include "base/layout.h"

typedef struct {
    mf_settings common;
    bool centres;
    double tolerance;
} svd_settings;

static const mf_option options[] = {
    MF_OPTION_RANK_UP_TO(MF_MAX_MODEL_RANK, .usual = "10", .search = "2 4 8 16 32"),
    MF_OPTION_EPOCHS(.usual = "by --tolerance"),
    {"centre", MF_OPT_FLAG, offsetof(svd_settings, centres),
     "take each column's mean from it, which gives principal components", .in_objective = true},
    {"tolerance", MF_OPT_REAL, offsetof(svd_settings, tolerance),
     "stop once no singular value moves by this share in an epoch", "1e-4", .low = 1e-6, .high = 1,
     .is_conditional = true, .stops = true},
    {0},
};

enum { USUAL_PASSES = 6 };

typedef struct {
    const mf_fit *fit;
    const svd_settings *settings;
    mf_vectors vectors[2];
    int64_t *starts;        /* each process's first user */
    mf_matrix own, by_item; /* this process's rows */
    mf_subspace subspace;
    double *before; /* the squared singular values an epoch earlier */
    mf_pool pool;
} svd_state;

static bool folds_in(const svd_state *s)
{
    return s->fit->settings->update == MF_UPDATE_USERS;
}

/* Sets the items' biases to the columns' means if they are wanted, and the sum of the squares about those. */
static mf_status measure_columns(double **out, svd_state *s, mf_error *err)
{
    const mf_matrix *m = &s->own;
    mf_factor_model *model = s->fit->model;
    double n_users = model->users.ids.count, zeros = 0;
    double *means = *out = MF_NEW(&s->pool, double, m->items.count),
           *squares = MF_NEW(&s->pool, double, m->users.count);
    MF_TRY(mf_pool_check(&s->pool, err));
    for (int64_t j = 0; s->settings->centres && j < m->n_entries; j++)
        means[m->indices[j]] += mf_matrix_value(m, j);
    MF_TRY(mf_cluster_sum(s->fit->cluster, means, (size_t)m->items.count, err));
    for (int32_t item = 0; item < m->items.count; item++) {
        model->items.bias[item] = (float)(means[item] /= n_users);
        zeros += (n_users - (double)model->items.counts[item]) * means[item] * means[item];
    }
#pragma omp parallel for schedule(dynamic, 256) if (m->n_entries > 1 << 16)
    for (int32_t user = 0; user < m->users.count; user++) {
        double sum = 0;
        for (int64_t j = m->indptr[user]; j < m->indptr[user + 1]; j++) {
            double value = mf_matrix_value(m, j) - means[m->indices[j]];
            sum += value * value;
        }
        squares[user] = sum;
    }
    for (int32_t user = 0; user < m->users.count; user++) model->total_squares += squares[user];
    MF_TRY(mf_cluster_sum(s->fit->cluster, &model->total_squares, 1, err));
    model->total_squares += zeros;
    return MF_OK;
}

/* A dense matrix is centred beforehand, since means that dwarf the spread would cost fp32 its digits. */
static mf_status centre_cells(const float **out, svd_state *s, const double *means, mf_error *err)
{
    const mf_matrix *m = &s->own;
    float *centred = MF_NEW(&s->pool, float, m->n_entries);
    MF_TRY(mf_pool_check(&s->pool, err));
#pragma omp parallel for if (m->n_entries > 1 << 16)
    for (int64_t j = 0; j < m->n_entries; j++)
        centred[j] = (float)(mf_matrix_value(m, j) - means[m->indices[j]]);
    *out = centred;
    return MF_OK;
}

static mf_status describe_matrix(mf_svd_matrix *out, svd_state *s, mf_error *err)
{
    double *means;
    *out = (mf_svd_matrix){.rows = {mf_matrix_rows(&s->own), {.rows = s->own.items.count}},
                           .cluster = s->fit->cluster,
                           .starts = s->starts};
    MF_TRY(measure_columns(&means, s, err));
    if (mf_fit_is_complete(s->fit)) {
        out->cells = s->own.values;
        return s->settings->centres ? centre_cells(&out->cells, s, means, err) : MF_OK;
    }
    s->by_item = s->own;
    s->by_item.exact = NULL;
    MF_TRY(mf_matrix_to_layout(&s->by_item, MF_CSC, err));
    out->rows[MF_ITEM_SIDE] = mf_matrix_rows(&s->by_item);
    if (s->settings->centres) out->column_means = s->fit->model->items.bias;
    return MF_OK;
}

static mf_status check_fit(const mf_fit *fit, mf_error *err)
{
    const mf_matrix *m = fit->ratings;
    double size = fmax(-fit->model->min, fit->model->max),
           limit = (double)mf_min(m->users.count, m->items.count);
    if (fit->has_valid)
        return mf_fail(err, MF_EUSAGE,
                       "svd fits held-out entries as zeros, so --valid cannot judge it; leave that out");
    if (!mf_fit_is_complete(fit) && (m->is_dense || mf_absent_is_unknown(m)) &&
        fit->settings->update == MF_UPDATE_BOTH)
        return mf_fail(
            err, MF_EDATA,
            "svd would take the absent entries as zeros, and here they are unknown; use --algo bayes, "
            "or mf-convert --values count if they are zeros");
    if (size > 1e6 || (size > 0 && size < 1e-6))
        return mf_fail(err, MF_EDATA,
                       "the largest value is %g, and svd takes from 1e-06 to 1e+06; scale the values", size);
    if (fit->settings->update != MF_UPDATE_BOTH || fit->model->rank <= limit) return MF_OK;
    return mf_fail(err, MF_EUSAGE, "a %d x %d matrix has at most %g singular values; lower --rank",
                   m->users.count, m->items.count, limit);
}

static mf_status begin(void *state, const mf_fit *fit, mf_error *err)
{
    svd_state *s = state;
    mf_factor_model *model = fit->model;
    mf_svd_matrix matrix;
    mf_earlier_vectors earlier[2];
    *s = (svd_state){
        fit, (const svd_settings *)fit->settings,
        .vectors = {mf_vectors_of(model, 0, 0, model->rank), mf_vectors_of(model, 1, 0, model->rank)}};
    MF_TRY(check_fit(fit, err));
    mf_factors_add_setting(model, "missing", "zero");
    if (folds_in(s) && strcmp(fit->init->algorithm, fit->settings->algorithm->name) != 0)
        return mf_fail(err, MF_EUSAGE,
                       "the earlier model's items are no singular vectors to project onto; leave out --algo");
    s->starts = MF_NEW(&s->pool, int64_t, mf_cluster_count(fit->cluster) + 1);
    MF_TRY(mf_pool_check(&s->pool, err));
    MF_TRY(mf_partition_find_users(s->starts, fit->ratings, fit->cluster, err));
    if (folds_in(s)) return MF_OK;
    s->own = mf_partition_rows(fit->ratings, s->starts + mf_cluster_self(fit->cluster));
    s->before = MF_NEW(&s->pool, double, model->rank);
    MF_TRY(mf_factors_set_singular_values(model, NULL, model->rank, err));
    MF_TRY(mf_earlier_vectors_find(earlier, &s->pool, model, fit->init, 0, model->rank, err));
    MF_TRY(describe_matrix(&matrix, s, err));
    MF_TRY(mf_pool_check(&s->pool, err));
    MF_TRY(mf_compute_require(fit->compute, MF_NEEDS_SOLVER, err));
    MF_TRY(mf_subspace_begin(&s->subspace, fit->compute, &matrix, model->rank, (uint64_t)fit->settings->seed,
                             err));
    return mf_subspace_adopt(&s->subspace, &earlier[s->subspace.side], NULL, err);
}

/* A new row is (its values - the means) V. */
static void project(const svd_state *s)
{
    const mf_factor_model *model = s->fit->model;
    mf_sparse_rows rows = mf_matrix_rows(s->fit->ratings);
    double centre[MF_MAX_MODEL_RANK] = {0};
    mf_vectors_sum(s->vectors[MF_USER_SIDE], &rows, s->vectors[MF_ITEM_SIDE]);
    for (int32_t item = 0; item < model->items.ids.count; item++)
        for (int32_t f = 0; f < model->rank; f++)
            centre[f] += (double)model->items.bias[item] * mf_vector_of(s->vectors[MF_ITEM_SIDE], item)[f];
    for (int32_t user = 0; user < rows.rows; user++)
        for (int32_t f = 0; f < model->rank && model->users.counts[user]; f++)
            mf_vector_of(s->vectors[MF_USER_SIDE], user)[f] -= (float)centre[f];
}

static mf_status step(void *state, mf_epoch_record *record, mf_error *err)
{
    svd_state *s = state;
    if (!folds_in(s)) {
        memcpy(s->before, s->subspace.squares, s->vectors[0].rank * sizeof *s->before);
        return mf_subspace_pass(&s->subspace, record->epoch > 1, err);
    }
    project(s);
    return mf_cluster_gather(s->fit->cluster, s->vectors[MF_USER_SIDE].at,
                             (size_t)s->vectors[MF_USER_SIDE].stride * sizeof(float), s->starts, err);
}

static mf_status watch(void *state, mf_epoch_record *record, bool wants_loss, mf_error *err)
{
    (void)wants_loss, (void)err;
    const svd_state *s = state;
    const double *now = s->subspace.squares, total = s->fit->model->total_squares, rounding = 1e-6;
    if (folds_in(s) || record->epoch == 1) return MF_OK;
    double rest = total;
    record->has_settled = s->settings->tolerance > 0;
    for (int32_t f = 0; f < s->vectors[0].rank; f++) {
        record->has_settled &=
            fabs(now[f] - s->before[f]) <= 2 * s->settings->tolerance * fmax(now[f], rounding * now[0]);
        rest -= now[f];
    }
    record->loss = fmax(rest, 0) / 2;
    record->relative_error = total > 0 ? sqrt(2 * record->loss / total) : 0;
    return MF_OK;
}

/* Each component gets the sign that makes its largest item positive. */
static mf_status finish(void *state, mf_error *err)
{
    svd_state *s = state;
    mf_factor_model *model = s->fit->model;
    float signs[MF_MAX_MODEL_RANK] = {0};
    if (folds_in(s)) return MF_OK;
    MF_TRY(mf_subspace_finish(&s->subspace, s->vectors, model->singular_values, err));
    for (int32_t item = 0; item < model->items.ids.count; item++) {
        const float *row = mf_vector_of(s->vectors[MF_ITEM_SIDE], item);
        for (int32_t f = 0; f < model->rank; f++)
            if (fabsf(row[f]) > fabsf(signs[f])) signs[f] = row[f];
    }
    for (int32_t f = 0; f < model->rank; f++) signs[f] = signs[f] < 0 ? -1 : 1;
    for (int side = 0; side < 2; side++)
        mf_vectors_scale(s->vectors[side], mf_side_of(model, side)->ids.count, NULL, signs);
    return MF_OK;
}

static mf_status transfer(void *state, mf_snapshot *snapshot, bool has_kept, mf_error *err)
{
    (void)has_kept;
    svd_state *s = state;
    return folds_in(s) ? MF_OK : mf_subspace_transfer(&s->subspace, snapshot, err);
}

static void end(void *state)
{
    svd_state *s = state;
    mf_subspace_end(&s->subspace);
    mf_matrix_free(&s->by_item);
    mf_pool_free(&s->pool);
}

static mf_status check(const mf_settings *s, mf_error *err)
{
    if (s->update != MF_UPDATE_ITEMS) return MF_OK;
    return mf_fail(err, MF_EUSAGE, "svd projects only new rows; give --update users, or leave --update out");
}

static int32_t default_rank(const mf_matrix *m)
{
    return (int32_t)mf_min(10, mf_min(m->users.count, m->items.count));
}

static void set_defaults(const mf_fit *fit)
{
    svd_settings *s = (svd_settings *)fit->settings;
    if (s->common.update != MF_UPDATE_BOTH) s->common.epochs = 1;
    if (s->common.epochs < 0) mf_settings_default(&s->common, &s->tolerance);
}

static double core_seconds(const mf_matrix *m, const mf_settings *s)
{
    return s->update == MF_UPDATE_BOTH
               ? mf_subspace_core_seconds(m, s->rank, s->epochs > 0 ? s->epochs : USUAL_PASSES)
               : 0;
}

static mf_row_cost row_cost(const mf_settings *s)
{
    (void)s;
    return (mf_row_cost){1, 0};
}

static void summarise(const mf_fit *fit, const mf_outcome *outcome, const mf_notes *notes)
{
    (void)outcome;
    const mf_factor_model *model = fit->model;
    double explained = 0;
    for (int32_t f = 0; f < model->n_singular_values; f++)
        explained += (double)model->singular_values[f] * model->singular_values[f];
    if (model->total_squares > 0)
        mf_say(notes, "singular values from %.6g down to %.6g explain %.2f%% of the %s",
               model->singular_values[0], model->singular_values[model->rank - 1],
               100 * fmin(explained / model->total_squares, 1),
               ((const svd_settings *)fit->settings)->centres ? "variance" : "sum of squares");
}

const mf_algorithm mf_svd = {
    .name = "svd",
    .summary = "singular vectors, or principal components",
    .score_kind = MF_SCORE_RECONSTRUCTION,
    .keeps_order = true,
    .options = options,
    .settings_size = sizeof(svd_settings),
    .check = check,
    .default_rank = default_rank,
    .set_defaults = set_defaults,
    .core_seconds = core_seconds,
    .loads_libraries = true,
    .row_cost = row_cost,
    .state_size = sizeof(svd_state),
    .begin = begin,
    .step = step,
    .watch = watch,
    .transfer = transfer,
    .finish = finish,
    .end = end,
    .summarise = summarise,
};
