/* Lists from a blend of several models, which a search chooses. Its first epoch is the search, and its second
 * fits what that found to all the entries. With a recipe from an earlier model, there is only the fit. */
#include <stdio.h>
#include <string.h>

#include "algorithms/blend/assemble.h"
#include "algorithms/blend/search.h"
#include "algorithms/settings.h"

#define AT(field) offsetof(mf_recipe, field)
#define FOUND .is_found = true, .in_objective = true
#define SHARE(name, field)                                                                                   \
    {                                                                                                        \
        name, MF_OPT_REAL, AT(field), .high = 1e20, FOUND                                                    \
    }
#define HALF_LIFE(name, field)                                                                               \
    {                                                                                                        \
        name, MF_OPT_REAL, AT(field), .above_low = true, .high = 1e20, FOUND                                 \
    }
#define COUNT(name, field, most)                                                                             \
    {                                                                                                        \
        name, MF_OPT_INT, AT(field), .low = 1, .high = (most), FOUND                                         \
    }

static const mf_option options[] = {
    {"effort", MF_OPT_CHOICE, AT(effort), "how much the search for lists may try", "normal",
     .choices = (const char *const[]){"low", "normal", "high", NULL}},
    {"search-split", MF_OPT_CHOICE, AT(split), .choices = mf_split_kind_names, FOUND},
    {"weight", MF_OPT_CHOICE, AT(weight), .choices = mf_feedback_weight_names, FOUND},
    {"user-power", MF_OPT_REAL, AT(filter.powers.users), .high = 1, FOUND},
    {"item-power", MF_OPT_REAL, AT(filter.powers.items), .high = 1, FOUND},
    {"sharpness", MF_OPT_REAL, AT(filter.sharpness), .high = 4, FOUND},
    {"taper", MF_OPT_FLAG, AT(filter.tapers), FOUND},
    COUNT("spectral-rank", ranks[MF_SPECTRAL], 1024),
    SHARE("spectral-share", shares[MF_SPECTRAL]),
    SHARE("neighbours-share", neighbours_share),
    COUNT("softmax-rank", ranks[MF_SOFTMAX], MF_MAX_SOFTMAX_RANK),
    SHARE("softmax-share", shares[MF_SOFTMAX]),
    {"temperature", MF_OPT_REAL, AT(temperature), .low = MF_LOWEST_TEMPERATURE, .high = 10, FOUND},
    COUNT("negatives", negatives, INT32_MAX),
    COUNT("softmax-steps", steps, 10000),
    COUNT("ials-rank", ranks[MF_IALS], 512),
    SHARE("ials-share", shares[MF_IALS]),
    {"ials-lambda", MF_OPT_REAL, AT(ials_lambda), .high = 1e6, FOUND},
    {"ials-alpha", MF_OPT_REAL, AT(ials_alpha), .above_low = true, .high = 1e9, FOUND},
    SHARE("popularity-share", popularity_share),
    {"popularity-power", MF_OPT_REAL, AT(popularity_power), .high = 4, FOUND},
    HALF_LIFE("popularity-days", popularity_days),
    HALF_LIFE("history-days", history.days),
    HALF_LIFE("history-entries", history.entries),
    SHARE("repeats-share", repeats.share),
    HALF_LIFE("repeats-days", repeats.days),
    {"repeats-root", MF_OPT_REAL, AT(repeats.root), .low = 1, .high = 1e6, FOUND},
    {"repeats-weight", MF_OPT_CHOICE, AT(repeats.weight), .choices = mf_feedback_weight_names, FOUND},
    {"repeats-power", MF_OPT_REAL, AT(repeats.power), .high = 4, FOUND},
    HALF_LIFE("repeats-surge-days", repeats.surge_days),
    {0},
};

enum { LONGEST_RECORD = 1 << 20 };

typedef struct {
    const mf_fit *fit;
    mf_recipe *recipe;
    bool goes_on; /* from a model that this recipe made */
    mf_buffer record;
} blend_state;

/* False if a setting that the recipe needs is lacking, as it may be in an export that was edited. */
static bool is_whole(const mf_recipe *r)
{
    bool whole = mf_recipe_is_found(r) && r->weight >= 0 && r->ranks[MF_SPECTRAL] > 0 &&
                 !isnan(r->filter.powers.users + r->filter.powers.items + r->filter.sharpness +
                        r->neighbours_share + r->popularity_power);
    for (int member = 0; member < MF_VECTOR_MEMBERS; member++)
        whole &= (r->shares[member] > 0) == (r->ranks[member] > 0);
    if (r->repeats.share > 0) whole &= r->repeats.weight >= 0 && !isnan(r->repeats.power);
    return whole && (r->ranks[MF_SOFTMAX] < 0 || (r->temperature > 0 && r->negatives > 0 && r->steps > 0));
}

static bool holds_members(const mf_factor_model *model, const mf_recipe *r)
{
    return is_whole(r) && model->rank == mf_recipe_rank(r) &&
           model->n_singular_values == r->ranks[MF_SPECTRAL] &&
           mf_recipe_has_term(r) == (model->neighbours.rows > 0);
}

static mf_status begin(void *state, const mf_fit *fit, mf_error *err)
{
    blend_state *s = state;
    *s = (blend_state){fit, .recipe = (mf_recipe *)fit->settings};
    s->goes_on = fit->init && holds_members(fit->init, s->recipe);
    if (mf_recipe_is_found(s->recipe) && !is_whole(s->recipe))
        return mf_fail(err, MF_EDATA,
                       "the earlier model's settings do not describe a whole blend; train without it");
    if (fit->settings->update == MF_UPDATE_BOTH)
        return mf_compute_require(fit->compute, MF_NEEDS_SOLVER, err);
    return s->goes_on ? MF_OK
                      : mf_fail(err, MF_EDATA,
                                "the model's factors are not those of its blend; use the model's own file");
}

static mf_status step(void *state, mf_epoch_record *record, mf_error *err)
{
    blend_state *s = state;
    mf_factor_model *model = s->fit->model;
    if (!mf_recipe_is_found(s->recipe)) {
        MF_TRY(mf_blend_search(s->recipe, &s->record, s->fit, err));
        if (s->record.size) mf_buffer_add(&s->record, "", 1);
        record->search = s->record.size ? s->record.bytes : NULL;
    }
    if (s->record.size) model->search = mf_pool_copy(&model->pool, s->record.bytes, s->record.size, 1);
    MF_TRY(mf_pool_check(&s->record.pool, err));
    return record->epoch == s->fit->settings->epochs ? mf_blend_assemble(s->recipe, s->fit, s->goes_on, err)
                                                     : MF_OK;
}

static mf_status transfer_record(blend_state *s, mf_snapshot *snapshot, mf_error *err)
{
    int32_t size = (int32_t)s->record.size;
    mf_snapshot_count(snapshot, "blend.record_size", &size, 0, LONGEST_RECORD);
    char *text = size ? mf_snapshot_array(snapshot, "blend.record", MF_U8, size, 0) : NULL;
    MF_TRY(mf_snapshot_check(snapshot, err));
    if (text && mf_snapshot_restores(snapshot)) {
        mf_buffer_add(&s->record, text, (size_t)size - 1);
        mf_buffer_add(&s->record, "", 1);
    } else if (text) {
        memcpy(text, s->record.bytes, (size_t)size);
    }
    return MF_OK;
}

/* The recipe is saved as a model would record it. */
static mf_status transfer(void *state, mf_snapshot *snapshot, bool has_kept, mf_error *err)
{
    (void)has_kept;
    blend_state *s = state;
    for (const mf_option *option = options; option->name; option++) {
        char key[2 * MF_SETTING_SIZE];
        snprintf(key, sizeof key, "blend.%s", option->name);
        if (option->is_found && mf_snapshot_restores(snapshot))
            mf_option_try(option, s->recipe, mf_container_text(snapshot->from, key));
        else if (option->is_found && mf_option_is_set(option, s->recipe))
            mf_container_set(&snapshot->to, key, "%s", mf_option_spell(option, s->recipe).text);
    }
    if (mf_snapshot_restores(snapshot) && !is_whole(s->recipe))
        return mf_container_damaged(snapshot->from, err, "it lacks part of its blend's recipe");
    return transfer_record(s, snapshot, err);
}

static void end(void *state)
{
    mf_pool_free(&((blend_state *)state)->record.pool);
}

/* Validation scores the model after every epoch, so the search then has none of its own. */
static void set_defaults(const mf_fit *fit)
{
    /* An earlier recipe is of no use if it was found for the other kind of lists. */
    bool had_repeats = !isnan(((const mf_recipe *)fit->settings)->repeats.share);
    for (const mf_option *option = options; option->name; option++)
        if (option->is_found && had_repeats != fit->repeats && fit->settings->update == MF_UPDATE_BOTH)
            mf_option_try(option, fit->settings, NULL);
    fit->settings->epochs = mf_recipe_is_found((const mf_recipe *)fit->settings) || fit->has_valid ? 1 : 2;
}

/* On small data a GPU still pays, since it affords a wider search. */
static double core_seconds(const mf_matrix *m, const mf_settings *s)
{
    const mf_recipe *r = (const mf_recipe *)s;
    if (s->update == MF_UPDATE_BOTH) return (mf_recipe_is_found(r) ? 2e-5 : 5e-4) * (double)m->n_entries;
    return 1e-9 * MF_FOLD_IN_STEPS *
           mf_descent_work(m->users.count, m->items.count, (int32_t)mf_max(r->ranks[MF_SOFTMAX], 0),
                           INT32_MAX) /
           40;
}

static void summarise(const mf_fit *fit, const mf_outcome *outcome, const mf_notes *notes)
{
    const char *line = fit->model->search;
    if (!line && outcome->epochs_run > 1)
        mf_say(notes, "there are too few entries for a hold-out, so the blend is a fixed one");
    if (line)
        mf_say(notes, "the search's trials, with their NDCG@20 on a hold-out that is split by %s:",
               mf_factors_setting(fit->model, "search-split"));
    for (int length; line && *line; line += length + (line[length] == '\n')) {
        length = (int)strcspn(line, "\n");
        mf_say(notes, "  %.*s", length, line);
    }
}

/* An export has lost its neighbours, so its new users get none either. */
static void continue_from(mf_settings *s, const mf_factor_model *init)
{
    if (s->update == MF_UPDATE_USERS && !init->neighbours.rows) ((mf_recipe *)s)->neighbours_share = 0;
}

static bool can_continue(const mf_factor_model *init, mf_update update)
{
    return update != MF_UPDATE_ITEMS && init->n_singular_values > 0;
}

const mf_algorithm mf_blend = {
    .name = "blend",
    .summary = "lists, from the blend of models that a search finds",
    .score_kind = MF_SCORE_PREFERENCE,
    .is_default = true,
    .weighs_likes = true,
    .uses_times = true,
    .options = options,
    .settings_size = sizeof(mf_recipe),
    .check = mf_refuse_fixed_users,
    .can_continue = can_continue,
    .continue_from = continue_from,
    .set_defaults = set_defaults,
    .core_seconds = core_seconds,
    .loads_libraries = true,
    .state_size = sizeof(blend_state),
    .begin = begin,
    .step = step,
    .transfer = transfer,
    .end = end,
    .summarise = summarise,
};
