#include "pipeline/train/train.h"

#include "base/layout.h"
#include "base/numbers.h"
#include "base/thousands.h"
#include "formats/container/matrix_file.h"
#include "pipeline/train/conform.h"
#include "pipeline/train/features.h"
#include "pipeline/train/history.h"
#include "pipeline/train/increment.h"
#include "pipeline/train/known_components.h"
#include "pipeline/train/rows.h"
#include "pipeline/train/scaling.h"
#include "pipeline/train/summary.h"
#include "pipeline/train/test_times.h"
#include "pipeline/train/trend.h"
#include "pipeline/train/value_checks.h"

typedef struct {
    const mf_context *context;
    mf_train_inputs in; /* its data becomes what is trained on */
    mf_train_plan plan;
    bool knows_all;     /* that data holds every entry which the model's rows stand for */
    bool is_increment;  /* it holds too few of them to train on */
    mf_scaling scaling; /* of the data; it borrows */
    mf_model known;     /* of --components */
    mf_feature_table tables[2];
    mf_matrix ungrouped, turned, scaled, conformed_valid, conformed, merged;
} workspace;

static mf_status check_not_empty(const mf_matrix *m, mf_error *err)
{
    if (!m || m->n_entries > 0) return MF_OK;
    return mf_fail(err, MF_EDATA, "%s: has no entries; check the stage that made it", mf_matrix_name(m));
}

static mf_status restore_order(workspace *w, const char *path, mf_error *err)
{
    if (!path || w->ungrouped.name) return MF_OK;
    MF_TRY(mf_matrix_read(&w->ungrouped, path, err));
    if (w->ungrouped.n_entries != w->in.data->n_entries)
        return mf_fail(err, MF_EDATA, "%s: has other entries than %s; give --ungrouped the input of mf-group",
                       w->ungrouped.name, mf_matrix_name(w->in.data));
    w->in.data = &w->ungrouped;
    return MF_OK;
}

/* Row 0 of new data without labels is not the earlier row 0, on a side that --update solves. */
static bool starts_afresh(const workspace *w)
{
    bool solves_items = w->plan.options.update == MF_UPDATE_ITEMS;
    return w->plan.options.update != MF_UPDATE_BOTH &&
           ((solves_items ? w->in.data->items : w->in.data->users).positional ||
            mf_side_of(&w->in.init->parts[0], solves_items)->ids.positional);
}

static mf_status join_history(workspace *w, mf_error *err)
{
    bool adds;
    MF_TRY(mf_history_merge(&w->merged, &adds, w->in.init, w->in.data, w->plan.options.update, err));
    mf_say(&w->context->notes, "the %s entries and the model's history make %s%s",
           mf_thousands(w->in.data->n_entries).text, mf_thousands(w->merged.n_entries).text,
           w->merged.value_kind != MF_VALUES_COUNT ? ""
           : adds                                  ? "; where both have a pair, its counts add up"
                                                   : "; where both have a pair, the larger count stands");
    w->in.data = &w->merged;
    return MF_OK;
}

/* Without a history, only the rows' counts tell how much of the earlier data has been given again. */
static mf_status compare_counts(workspace *w, mf_error *err)
{
    const mf_factor_model *earlier = &w->in.init->parts[0];
    const mf_matrix *data = w->in.data;
    mf_pool *pool = &w->plan.pool;
    int side = w->plan.options.update == MF_UPDATE_ITEMS;
    const mf_factor_side *rows = mf_side_of(earlier, side);
    int64_t *counts[] = {MF_NEW(pool, int64_t, data->users.count), MF_NEW(pool, int64_t, data->items.count)};
    int32_t *places = MF_NEW(pool, int32_t, rows->ids.count);
    int64_t n_earlier = 0, n_again = 0;
    MF_TRY(mf_pool_check(pool, err));
    MF_TRY(mf_matrix_count(counts[0], counts[1], data, err));
    MF_TRY(mf_error_at(
        mf_ids_join(places, &rows->ids, side ? &data->items : &data->users, side ? "item" : "user", err),
        "--init", err));
    for (int32_t row = 0; row < rows->ids.count; row++) {
        if (places[row] >= 0 || w->plan.options.update == MF_UPDATE_BOTH) n_earlier += rows->counts[row];
        if (places[row] >= 0) n_again += mf_min(rows->counts[row], counts[side][places[row]]);
    }
    w->knows_all = n_again == n_earlier;
    w->is_increment = w->plan.options.update == MF_UPDATE_BOTH && 2 * n_again < n_earlier &&
                      earlier->score_kind != MF_SCORE_RECONSTRUCTION && !mf_factors_is_bare(earlier);
    return MF_OK;
}

/* Judged before the history joins the data, since the model knows all of that. */
static mf_status check_mostly_known(workspace *w, const mf_factor_model *earlier, mf_error *err)
{
    const mf_train_options *o = &w->plan.options;
    if (o->update == MF_UPDATE_BOTH || o->skips_unknown) return MF_OK;
    int fixed = o->update == MF_UPDATE_USERS ? MF_ITEM_SIDE : MF_USER_SIDE;
    int64_t n = w->in.data->n_entries, n_known;
    MF_TRY(mf_count_known_entries(&n_known, &w->plan.pool, earlier, fixed, w->in.data, err));
    if (2 * n_known >= n) return MF_OK;
    return mf_fail(
        err, MF_EDATA,
        "%s: %s of %s entries have %s that the model was not trained on; check that both use the same IDs%s",
        mf_matrix_name(w->in.data), mf_thousands(n - n_known).text, mf_thousands(n).text,
        fixed == MF_ITEM_SIDE ? "an item" : "a user",
        n_known ? ". If they do, give --skip-unknown to leave those entries out" : "");
}

/* Rows from two runs cannot be mixed where items are each other's neighbours. */
static mf_status refuse_neighbours(const mf_model *model, mf_error *err)
{
    if (!mf_model_lists(model)->neighbours.rows) return MF_OK;
    return mf_fail(err, MF_EDATA,
                   "neighbours are made from all the entries, and the model of --init has no history; "
                   "give all the data, and --like in place of --init");
}

static mf_status continue_model(workspace *w, mf_error *err)
{
    const mf_matrix *given = w->in.data;
    const mf_factor_model *earlier = w->plan.parts[0].init ? w->plan.parts[0].init : &w->in.init->parts[0];
    if (mf_is_scaled(&earlier->scaling) && w->plan.options.update == MF_UPDATE_ITEMS)
        return mf_fail(err, MF_EUSAGE,
                       "the model's scaling does not know new columns; train on all the data, with --like");
    if (!w->in.init->has_history && w->plan.options.update == MF_UPDATE_BOTH)
        MF_TRY(refuse_neighbours(w->in.init, err));
    MF_TRY(mf_conform(&w->conformed, given, earlier, err));
    w->in.data = &w->conformed;
    w->scaling = w->conformed.scaling;
    MF_TRY(mf_conform_validation(&w->conformed_valid, &w->in, err));
    if (mf_is_scaled(&w->scaling) && !mf_is_scaled(&given->scaling))
        mf_say(&w->context->notes,
               "scaled the data as the model's was, which leaves %s entries in %s of %s columns",
               mf_thousands(w->conformed.n_entries).text, mf_thousands(w->conformed.items.count).text,
               mf_thousands(given->items.count).text);
    else if (w->conformed.n_entries < given->n_entries)
        mf_say(&w->context->notes, "left out %s entries, as the filter of the model's training data did",
               mf_thousands(given->n_entries - w->conformed.n_entries).text);
    MF_TRY(check_mostly_known(w, earlier, err));
    MF_TRY(mf_check_outliers(&w->context->notes, w->in.data, &w->plan.parts[0], err));
    /* Pairs that came without ratings were given a value by mf_conform. */
    if (given->value_kind == w->in.data->value_kind && !w->plan.parts[0].trusts_values)
        MF_TRY(mf_check_new_units(w->in.data, "new", w->in.init, err));
    if (!starts_afresh(w)) MF_TRY(w->in.init->has_history ? join_history(w, err) : compare_counts(w, err));
    return check_not_empty(w->in.data, err);
}

static mf_status start_model(workspace *w, mf_error *err)
{
    MF_TRY(mf_scale_for_training(&w->scaled, &w->in, &w->plan, &w->context->notes, err));
    MF_TRY(mf_conform_validation(&w->conformed_valid, &w->in, err));
    w->scaling = w->in.data->scaling;
    return mf_check_outliers(&w->context->notes, w->in.data, &w->plan.parts[0], err);
}

/* A user or an item that the data lacks keeps its row. */
static mf_status keep_absent_rows(mf_model *model, const workspace *w, mf_error *err)
{
    MF_TRY(refuse_neighbours(model, err));
    for (int i = 0; i < model->n_parts; i++) {
        for (int side = 0; side < 2; side++) {
            MF_TRY(mf_rows_widen(&model->parts[i], side, &mf_side_of(&w->in.init->parts[0], side)->ids, err));
            if (w->plan.parts[i].init)
                MF_TRY(mf_rows_take(&model->parts[i], NULL, w->plan.parts[i].init, side, MF_ROWS_FILL, err));
        }
    }
    return MF_OK;
}

/* The table becomes the model to start from, whose items stay fixed. */
static mf_status take_known_components(workspace *w, mf_options *given, mf_error *err)
{
    const char *path = mf_options_get(*given, "components"), *ungrouped = mf_options_get(*given, "ungrouped");
    if (!path) return MF_OK;
    if (w->in.init || w->in.like || w->in.valid || mf_options_get(*given, "update"))
        return mf_fail(
            err, MF_EUSAGE,
            "--components fits the rows to that table; leave out --init, --like, --valid and --update");
    if (ungrouped) MF_TRY(restore_order(w, ungrouped, err));
    MF_TRY(mf_known_components_read(&w->known, &w->turned, path, w->in.data, &w->context->notes, err));
    w->in.data = &w->turned;
    w->in.init = &w->known;
    *given = mf_options_with(&w->plan.pool, *given, "update=users");
    return mf_pool_check(&w->plan.pool, err);
}

static mf_status follow_test_set(workspace *w, mf_options *given, mf_error *err)
{
    const char *path = mf_options_get(*given, "holdout-like");
    if (!path || mf_options_get(*given, "holdout")) return MF_OK;
    mf_matrix test = {0};
    mf_split_kind by = MF_BY_AUTO;
    mf_status status = mf_matrix_read(&test, path, err);
    if (status == MF_OK) status = mf_split_of_test(&by, &test, w->in.data, err);
    mf_matrix_free(&test);
    MF_TRY(status);
    if (by != MF_BY_AUTO)
        *given = mf_options_with(&w->plan.pool, *given, "holdout=%s", mf_split_kind_names[by]);
    return mf_pool_check(&w->plan.pool, err);
}

static mf_status keep_names(mf_model *model, const mf_model *init, mf_error *err)
{
    if (!init || !init->parts[0].component_names.count) return MF_OK;
    return mf_ids_copy(&model->parts[0].component_names, &model->parts[0].pool,
                       &init->parts[0].component_names, err);
}

static mf_status train(mf_model *model, mf_train_report *report, workspace *w, mf_options given,
                       mf_error *err)
{
    MF_TRY(check_not_empty(w->in.data, err));
    MF_TRY(check_not_empty(w->in.valid, err));
    MF_TRY(take_known_components(w, &given, err));
    MF_TRY(follow_test_set(w, &given, err));
    const mf_model *init = w->in.init;
    MF_TRY(mf_plan_training(&w->plan, w->in.data, init, w->in.like, given, w->context->cluster != NULL, err));
    if (w->plan.parts[0].settings->algorithm->keeps_order)
        MF_TRY(restore_order(w, w->plan.options.ungrouped, err));
    MF_TRY(mf_take_features(w->tables, &w->plan, &w->in, &w->context->notes, err));
    w->in.tables = w->tables;
    MF_TRY(init ? continue_model(w, err) : start_model(w, err));
    if (w->is_increment) return mf_increment(model, w->context, w->in.data, &w->plan, err);
    MF_TRY(mf_fit_parts(model, report, w->context, &w->in, &w->plan, err));
    if (init && !init->has_history && w->plan.options.update == MF_UPDATE_BOTH)
        MF_TRY(keep_absent_rows(model, w, err));
    if (mf_model_lists(model)->score_kind != MF_SCORE_PREFERENCE || !w->knows_all ||
        mf_cluster_self(w->context->cluster) != 0)
        return MF_OK;
    MF_TRY(mf_history_build(model, w->in.data, err));
    mf_say_repeats(&w->context->notes, model);
    return mf_trend_fit(model, w->plan.options.update == MF_UPDATE_USERS ? init : NULL, &w->context->notes,
                        err);
}

mf_status mf_train(mf_model *out, mf_train_report *report, const mf_context *context,
                   const mf_train_inputs *inputs, mf_options given, mf_error *err)
{
    mf_train_report unwanted;
    if (!inputs->data) return mf_train_on_features(out, context, inputs, given, err);
    workspace w = {context, *inputs, .knows_all = true};
    mf_status status = train(out, report ? report : &unwanted, &w, given, err);
    if (status == MF_OK) status = mf_keep_scaling(out, &w.scaling, err);
    if (status == MF_OK) status = keep_names(out, w.in.init, err);
    if (status == MF_OK && mf_cluster_self(context->cluster) == 0)
        status = mf_finish_features(out, w.tables, w.in.init, w.plan.options.update, &context->notes, err);
    mf_model_free(&w.known);
    mf_matrix_free(&w.turned);
    mf_matrix_free(&w.conformed_valid);
    mf_matrix_free(&w.scaled);
    mf_matrix_free(&w.merged);
    mf_matrix_free(&w.conformed);
    mf_matrix_free(&w.ungrouped);
    mf_pool_free(&w.plan.pool);
    return status;
}
