/* Lists from a truncated SVD of the scaled feedback; filter.h has the model. An epoch is a pass of subspace
 * iteration. */
#include "algorithms/spectral/filter.h"

typedef struct {
    mf_settings common;
    mf_filter_shape shape;
    int weight; /* mf_feedback_weight */
} spectral_settings;

#define AT(field) offsetof(spectral_settings, field)

static const mf_option options[] = {
    MF_OPTION_RANK_UP_TO(MF_MAX_MODEL_RANK, .usual = "from the number of entries",
                         .search = "16 64 256 1024"),
    MF_OPTION_EPOCHS(.usual = "4"),
    MF_OPTION_POWER("user-power", AT(shape.powers.users), "user's", .initial = "0.4"),
    MF_OPTION_POWER("item-power", AT(shape.powers.items), "item's", .initial = "0.3",
                    .search = "0.1 0.25 0.4"),
    {"sharpness", MF_OPT_REAL, AT(shape.sharpness),
     "a component counts by its squared singular value to this power", "0.25", .high = 4,
     .in_objective = true},
    {"taper", MF_OPT_FLAG, AT(shape.tapers), "average the models of the rank, of its half and of its quarter",
     .in_objective = true},
    MF_OPTION_FEEDBACK_WEIGHT(AT(weight), .initial = "binary"),
    {0},
};

typedef struct {
    const mf_fit *fit;
    const spectral_settings *settings;
    mf_vectors vectors[2];
    mf_feedback feedback;
    mf_spectrum spectrum;
} spectral_state;

static bool folds_in(const spectral_state *s)
{
    return s->fit->settings->update == MF_UPDATE_USERS;
}

static mf_status begin(void *state, const mf_fit *fit, mf_error *err)
{
    spectral_state *s = state;
    mf_factor_model *model = fit->model;
    mf_earlier_vectors earlier[2];
    *s = (spectral_state){
        fit, (const spectral_settings *)fit->settings,
        .vectors = {mf_vectors_of(model, 0, 0, model->rank), mf_vectors_of(model, 1, 0, model->rank)}};
    MF_TRY(mf_feedback_make(&s->feedback, fit->ratings, (mf_feedback_weight)s->settings->weight, model, err));
    if (folds_in(s) && fit->init->n_singular_values != model->rank)
        return mf_fail(err, MF_EUSAGE,
                       "the earlier model has no singular values to fold in with; leave out --algo");
    MF_TRY(mf_factors_set_singular_values(model, folds_in(s) ? fit->init->singular_values : NULL, model->rank,
                                          err));
    if (folds_in(s)) return MF_OK;
    MF_TRY(mf_earlier_vectors_find(earlier, &model->pool, model, fit->init, 0, model->rank, err));
    MF_TRY(mf_compute_require(fit->compute, MF_NEEDS_SOLVER, err));
    return mf_spectrum_begin(&s->spectrum, fit->compute, &s->feedback, s->settings->shape.powers, model->rank,
                             (uint64_t)fit->settings->seed, earlier, err);
}

static mf_status step(void *state, mf_epoch_record *record, mf_error *err)
{
    (void)record;
    spectral_state *s = state;
    if (!folds_in(s)) return mf_subspace_pass(&s->spectrum.subspace, false, err);
    return mf_filter_fold_in(s->vectors, s->fit->model->singular_values, &s->feedback, s->settings->shape,
                             err);
}

static mf_status finish(void *state, mf_error *err)
{
    spectral_state *s = state;
    if (folds_in(s)) return MF_OK;
    return mf_spectrum_finish(&s->spectrum, s->vectors, s->fit->model->singular_values, s->settings->shape,
                              err);
}

static mf_status transfer(void *state, mf_snapshot *snapshot, bool has_kept, mf_error *err)
{
    (void)has_kept;
    spectral_state *s = state;
    return folds_in(s) ? MF_OK : mf_subspace_transfer(&s->spectrum.subspace, snapshot, err);
}

static void end(void *state)
{
    spectral_state *s = state;
    mf_spectrum_end(&s->spectrum);
    mf_feedback_free(&s->feedback);
}

/* The components that stand out of the noise grow about as the root of the entries does. */
static int32_t default_rank(const mf_matrix *m)
{
    double wanted = fmin(sqrt((double)m->n_entries) / 2, fmin(m->users.count, m->items.count) / 8);
    return 1 << mf_clamp(lround(log2(fmax(wanted, 1))), 1, 10);
}

static void set_defaults(const mf_fit *fit)
{
    mf_settings *s = fit->settings;
    if (s->epochs < 0) s->epochs = s->update == MF_UPDATE_BOTH ? MF_SPECTRAL_PASSES : 1;
}

static double core_seconds(const mf_matrix *m, const mf_settings *s)
{
    if (s->update != MF_UPDATE_BOTH) return 0;
    return mf_subspace_core_seconds(m, s->rank, s->epochs > 0 ? s->epochs : MF_SPECTRAL_PASSES);
}

static bool can_continue(const mf_factor_model *init, mf_update update)
{
    return update != MF_UPDATE_ITEMS && init->n_singular_values == init->rank;
}

const mf_algorithm mf_spectral = {
    .name = "spectral",
    .summary = "lists, from a truncated SVD of the scaled entries",
    .score_kind = MF_SCORE_PREFERENCE,
    .weighs_likes = true,
    .options = options,
    .settings_size = sizeof(spectral_settings),
    .check = mf_refuse_fixed_users,
    .can_continue = can_continue,
    .default_rank = default_rank,
    .set_defaults = set_defaults,
    .core_seconds = core_seconds,
    .loads_libraries = true,
    .state_size = sizeof(spectral_state),
    .begin = begin,
    .step = step,
    .show = finish,
    .transfer = transfer,
    .finish = finish,
    .end = end,
};
