/* ALS on implicit feedback: every pair is fitted, to 1 where there is an entry and to 0 elsewhere, and an
 * entry counts 1 + alpha x its weight times. */
#include "algorithms/ials/ials.h"

#include "algorithms/ials/weighting.h"
#include "algorithms/settings.h"
#include "base/layout.h"
#include "cluster/value_summary.h"

#define EPOCHS 15

static const mf_option options[] = {
    MF_OPTION_RANK(.initial = "128", .search = "16 32 64 128"),
    MF_OPTION_EPOCHS(.usual = MF_SPELL(EPOCHS) ", or chosen on --valid"),
    MF_OPTION_LAMBDA,
    {"alpha", MF_OPT_REAL, offsetof(mf_ials_settings, alpha), "an entry counts 1 + alpha x its weight times",
     .usual = "from the density", .above_low = true, .high = 1e9, .in_objective = true},
    {"nu", MF_OPT_REAL, offsetof(mf_ials_settings, nu), "the power of a row's count in its ridge", "1",
     .high = 1, .in_objective = true},
    {"weight", MF_OPT_CHOICE, offsetof(mf_ials_settings, weight), "how values become weights",
     .usual = "log, if they differ", .choices = (const char *const[]){"none", "log", "bm25", NULL},
     .in_objective = true},
    MF_OPTION_ROW_SOLVER,
    MF_OPTION_CG_STEPS("3"),
    MF_OPTION_ROW_PRECISION,
    {0},
};

/* Beyond it, the absent entries vanish in fp32's rounding of the present ones. */
static const double MOST_CONFIDENCE = 1e8, MOST_ALPHA = 1e9;

/* Beyond it, a row's light entries would fall out of fp16's range when it is solved in blocks. */
static const double MOST_CONFIDENCE_IN_BLOCKS = 1e6;

/* By default the entries together count for this share of all the pairs. */
static const double ENTRIES_SHARE = 0.05;

static const double START_LENGTH = 0.1;

typedef struct {
    mf_alternating alternating;
    mf_matrix weighted; /* borrows all but its values */
    double heaviest;    /* confidence */
} ials_state;

static void set_ridge(float *ridge, const mf_factor_side *side, const mf_factor_side *other,
                      const mf_ials_settings *s)
{
    double absent = mf_side_warm_rows(other) / s->alpha;
    for (int32_t row = 0; row < side->ids.count; row++)
        ridge[row] = (float)(s->rows.lambda * pow((double)side->counts[row] + absent, s->nu));
}

/* The ridge removes the directions whose singular value lies below it. Entries at random places, each
 * weighted by its confidence, would reach the root of that times the sum of the roots of the two sides' mean
 * counts, so that is a typical row's ridge. On tiny data it is capped at half of what the strongest direction
 * has at least. */
static double default_lambda(const mf_ials_settings *s, double users, double items, double entries,
                             double mean_weight)
{
    double per_user = entries / users, per_item = entries / items, confidence = 1 + s->alpha * mean_weight;
    double ridge = fmin(sqrt(confidence) * (sqrt(per_user) + sqrt(per_item)),
                        confidence * sqrt(per_user * per_item) / 2);
    return mf_tidy(ridge / pow((per_user + items / s->alpha) * (per_item + users / s->alpha), s->nu / 2));
}

/* The two defaults that depend on the weights. */
static void set_objective(const mf_fit *fit, double total_weight)
{
    mf_ials_settings *s = (mf_ials_settings *)fit->settings;
    double users = mf_side_warm_rows(&fit->model->users), items = mf_side_warm_rows(&fit->model->items);
    double entries = (double)fit->n_entries;
    if (isnan(s->alpha)) s->alpha = mf_tidy(fmin(ENTRIES_SHARE * users * items / total_weight, MOST_ALPHA));
    if (isnan(s->rows.lambda))
        s->rows.lambda = default_lambda(s, users, items, entries, total_weight / entries);
}

static mf_status weigh(ials_state *ials, const mf_fit *fit, mf_error *err)
{
    const mf_ials_settings *s = (const mf_ials_settings *)fit->settings;
    mf_matrix *m = &ials->weighted;
    *m = mf_matrix_view(fit->ratings);
    m->values = MF_NEW(&ials->alternating.pool, float, m->n_entries);
    MF_TRY(mf_pool_check(&ials->alternating.pool, err));
    if (fit->model->max <= 0)
        return mf_fail(
            err, MF_EDATA,
            "no value is above 0, so ials has nothing to prefer; mf-filter --binary makes every entry a 1");
    MF_TRY(mf_weigh(m->values, fit, (mf_weighting)s->weight, err));
    mf_value_summary range;
    MF_TRY(mf_summarise_partitions(&range, m, fit->cluster, err));
    double total, *lengths, largest = fmax(-range.min, range.max);
    MF_TRY(mf_sum_sizes(&total, &lengths, &ials->alternating.pool, m, fit->cluster, err));
    set_objective(fit, total);
    ials->heaviest = largest * s->alpha;
    if (ials->heaviest <= MOST_CONFIDENCE) return MF_OK;
    return mf_fail(
        err, MF_EDATA,
        "an entry would count %.3g times, and 32-bit floats bear %g; use --weight log or a lower --alpha",
        ials->heaviest, MOST_CONFIDENCE);
}

static mf_status begin(void *state, const mf_fit *fit, mf_error *err)
{
    ials_state *ials = state;
    mf_alternating *a = &ials->alternating;
    const mf_ials_settings *s = (const mf_ials_settings *)fit->settings;
    const mf_factor_model *model = fit->model;
    MF_TRY(mf_alternating_prepare(a, fit, START_LENGTH, err));
    MF_TRY(weigh(ials, fit, err));
    set_ridge(a->ridge[MF_USER_SIDE], &model->users, &model->items, s);
    set_ridge(a->ridge[MF_ITEM_SIDE], &model->items, &model->users, s);
    a->job.ratings = &ials->weighted;
    a->job.implicit = true;
    a->job.biases = false;
    a->job.scale = (float)(1 / s->alpha);
    a->job.valid = (mf_pairs){0};
    a->job.in_blocks = a->job.precision == MF_FP16 && s->rows.solver == MF_SOLVER_CG &&
                       model->rank > 2 * MF_ALS_BLOCK && ials->heaviest <= MOST_CONFIDENCE_IN_BLOCKS;
    return mf_alternating_begin(a, fit, err);
}

static mf_status step(void *state, mf_epoch_record *record, mf_error *err)
{
    (void)record;
    MF_TRY(mf_alternating_solve(state, (mf_als_half){.side = MF_USER_SIDE, .tau = 1}, err));
    return mf_alternating_solve(state, (mf_als_half){.side = MF_ITEM_SIDE, .tau = 1}, err);
}

static void set_defaults(const mf_fit *fit)
{
    mf_ials_settings *s = (mf_ials_settings *)fit->settings;
    if (s->weight < 0) s->weight = fit->model->min == fit->model->max ? MF_WEIGHT_NONE : MF_WEIGHT_LOG;
    mf_alternating_defaults(fit, fit->settings->update != MF_UPDATE_BOTH);
}

static double core_seconds(const mf_matrix *ratings, const mf_settings *s)
{
    return mf_alternating_core_seconds(ratings, s, EPOCHS);
}

/* CG also multiplies each row by the other side's Gram matrix. */
static mf_row_cost row_cost(const mf_settings *s)
{
    mf_row_cost cost = mf_alternating_row_cost(s);
    if (!mf_alternating_is_exact(s)) cost.own += s->rank / 16;
    return cost;
}

const mf_algorithm mf_ials = {
    .name = "ials",
    .summary = "lists, by ALS on implicit feedback",
    .score_kind = MF_SCORE_PREFERENCE,
    .stands_in = true,
    .options = options,
    .settings_size = sizeof(mf_ials_settings),
    .check = mf_alternating_check,
    .core_seconds = core_seconds,
    .row_cost = row_cost,
    .set_defaults = set_defaults,
    .unvalidated_epochs = EPOCHS,
    .state_size = sizeof(ials_state),
    .begin = begin,
    .step = step,
    .show = mf_alternating_show,
    .keep = mf_alternating_keep,
    .transfer = mf_alternating_transfer,
    .finish = mf_alternating_finish,
    .end = mf_alternating_end,
};
