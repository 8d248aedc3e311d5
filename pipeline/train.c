#include "pipeline/train.h"

#include <float.h>
#include <string.h>

#include "pipeline/algorithm.h"
#include "pipeline/baseline.h"
#include "pipeline/group.h"
#include "pipeline/holdout.h"
#include "pipeline/summary.h"
#include "pipeline/warm_start.h"

enum { UNJUDGED_EPOCHS = 20 };

/* Beyond it, differences of values and sums of biases could overflow fp32. */
static const double LARGEST_VALUE = 1e36;

/* What one call of mf_train owns. */
typedef struct {
    mf_compute compute;
    mf_matrix aligned, grouped, kept, held;
} workspace;

static mf_status open_device(mf_compute *out, mf_device_choice choice, const mf_matrix *ratings,
                             const mf_train_settings *s, mf_error *err)
{
    double rows = (double)ratings->users.count + ratings->items.count;
    double bytes = 8 * (double)ratings->n_entries + 8 * rows * s->rank;
    return mf_compute_open(out, choice, mf_algorithm_of(s)->core_seconds(ratings, s), bytes, err);
}

static mf_status start_model(mf_model *model, const mf_matrix *ratings, const mf_train_settings *s,
                             mf_error *err)
{
    mf_value_summary values = mf_summarise_values(ratings->values, ratings->n_entries);
    if (fmax(-values.min, values.max) > LARGEST_VALUE)
        return mf_fail(err, MF_EDATA, "the values reach %g, and training takes up to %g; scale them down",
                       -values.min > values.max ? values.min : values.max, LARGEST_VALUE);
    MF_TRY(mf_model_alloc(model, &ratings->users, &ratings->items, s->rank, err));
    model->baseline_mean = values.mean;
    model->score_kind = mf_algorithm_of(s)->score_kind;
    if (model->score_kind == MF_SCORE_RATING) {
        model->mean = (float)values.mean; /* what the trainers subtract */
        model->scale = values.deviation >= FLT_MIN ? (float)values.deviation : 1;
    }
    model->min = values.min;
    model->max = values.max;
    return mf_matrix_count(model->users.counts, model->items.counts, ratings, err);
}

/* Sets the epochs to those that did best on a hold-out. The trial borrows the model's arrays. */
static mf_status choose_epochs(mf_model *model, mf_train_report *report, workspace *w,
                               const mf_matrix *ratings, const mf_train_request *request, mf_error *err)
{
    int32_t usual = mf_algorithm_of(&report->settings)->unvalidated_epochs;
    /* An earlier model has probably been trained on the entries that would be held out. */
    if (!usual && !request->init)
        MF_TRY(mf_hold_out(&w->kept, &w->held, ratings, (uint64_t)report->settings.seed, err));
    report->n_held = w->held.n_entries;
    if (report->n_held == 0) {
        report->settings.epochs = usual ? usual : UNJUDGED_EPOCHS;
        return MF_OK;
    }
    mf_train_run trial = {&w->kept, &w->held, &report->settings, &w->compute, request->holdout_listener,
                          true,     NULL};
    MF_TRY(mf_matrix_count(model->users.counts, model->items.counts, &w->kept, err));
    MF_TRY(mf_train_loop(model, &trial, &report->holdout, err));
    report->settings.epochs = report->holdout.epoch_kept;
    mf_matrix_free(&w->kept);
    return mf_matrix_count(model->users.counts, model->items.counts, ratings, err);
}

/* Settles the algorithm and the rank. */
static mf_status settle(mf_train_report *report, const mf_matrix *ratings, const mf_model *init,
                        mf_error *err)
{
    mf_train_settings *s = &report->settings;
    if (s->algorithm == MF_ALGORITHM_AUTO)
        s->algorithm = mf_algorithm_choose(ratings, init, &report->chosen_for);
    MF_TRY(mf_train_settings_check(s, report->chosen_for, err));
    if (init) MF_TRY(mf_warm_start_adopt(s, init, err));
    int32_t usual = mf_algorithm_of(s)->default_rank;
    if (s->rank < 0) s->rank = usual ? usual : MF_DEFAULT_RANK;
    return MF_OK;
}

static mf_status train(mf_model *model, mf_train_report *report, workspace *w, const mf_matrix *ratings,
                       const mf_matrix *valid, const mf_train_request *request, mf_error *err)
{
    mf_train_settings *settings = &report->settings;
    const mf_model *init = request->init;
    bool fixes_a_side = settings->update != MF_UPDATE_BOTH;
    MF_TRY(settle(report, ratings, init, err));
    if (fixes_a_side) {
        MF_TRY(mf_warm_start_align(&w->aligned, ratings, init, settings, err));
        report->n_unknown = ratings->n_entries - w->aligned.n_entries;
        ratings = &w->aligned;
    }
    MF_TRY(open_device(&w->compute, request->device, ratings, settings, err));
    if (request->max_gpu_memory) mf_compute_limit_memory(&w->compute, (size_t)request->max_gpu_memory);
    memcpy(report->device, w->compute.description, sizeof report->device);
    if (settings->algorithm == MF_ALGORITHM_SGD && settings->precision == MF_MIXED &&
        !(ratings->user_groups.count && ratings->item_groups.count)) {
        MF_TRY(mf_group_for_training(&w->grouped, ratings, &w->compute, err));
        ratings = &w->grouped;
    }
    MF_TRY(start_model(model, ratings, settings, err));
    MF_TRY(mf_baseline_fit(model, ratings, err));
    if (fixes_a_side) mf_warm_start_fix(model, init, settings);
    int missing = settings->missing;
    mf_algorithm_of(settings)->set_defaults(
        &(mf_fit){model, ratings, {0}, settings, &w->compute, init, valid != NULL});
    report->guessed_missing = settings->missing != missing;
    if (settings->epochs < 0 && !valid && !mf_algorithm_of(settings)->watch)
        MF_TRY(choose_epochs(model, report, w, ratings, request, err));

    mf_train_run run = {ratings, valid, settings, &w->compute, request->listener, false, init};
    MF_TRY(mf_train_loop(model, &run, &report->fit, err));
    if (fixes_a_side) mf_warm_start_fix(model, init, settings);
    report->memory = mf_compute_memory_use(&w->compute);
    settings->epochs = report->fit.epoch_kept;
    mf_train_settings_record(settings, model);
    const char *earlier = fixes_a_side ? mf_model_setting(init, "values") : NULL;
    mf_model_add_setting(model, "values", "%s", earlier ? earlier : mf_value_kind_names[ratings->value_kind]);
    return MF_OK;
}

mf_status mf_train(mf_model *out, mf_train_report *report, const mf_matrix *ratings, const mf_matrix *valid,
                   const mf_train_request *request, mf_error *err)
{
    workspace w = {0};
    *report = (mf_train_report){.settings = request->settings};
    mf_status status = train(out, report, &w, ratings, valid, request, err);
    mf_matrix_free(&w.held);
    mf_matrix_free(&w.kept);
    mf_matrix_free(&w.grouped);
    mf_matrix_free(&w.aligned);
    mf_compute_close(&w.compute);
    return status;
}
