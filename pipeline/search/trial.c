#include "pipeline/search/trial.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/layout.h"
#include "pipeline/data/group.h"
#include "pipeline/evaluate/evaluate.h"
#include "pipeline/search/figures.h"
#include "pipeline/search/files.h"

typedef struct {
    const char *folder;
    double relevant;
} trial_options;

const mf_option mf_trial_options[] = {
    {"folder", MF_OPT_TEXT, offsetof(trial_options, folder),
     "keep the figures here, and run only the trials that it lacks", .argument = "FOLDER"},
    {"test-relevant", MF_OPT_REAL, offsetof(trial_options, relevant),
     "mf-eval's --relevant: the lowest held-out value that counts as a hit, or any", .low = -1e22,
     .high = 1e22, .named = (const mf_named_number[]){{"any", -INFINITY}, {0}}},
    {0},
};

const mf_borrowing mf_trial_borrowings[] = {
    {&mf_evaluate_operation, (const char *const[]){"relevant", NULL}},
    {&mf_group_operation, (const char *const[]){"no-times", NULL}},
    {&mf_train_operation, (const char *const[]){"holdout-like", "ungrouped", "components", "checkpoint",
                                                "checkpoint-every", "resume", NULL}},
    {0},
};

void mf_trials_free(mf_trials *trials)
{
    for (size_t i = 0; i < trials->count; i++) mf_pool_free(&trials->items[i].figures.pool);
    mf_pool_free(&trials->table.pool);
    mf_pool_free(&trials->pool);
}

mf_options mf_options_without(mf_pool *pool, mf_options given, const char *name)
{
    size_t count = 0, kept = 0;
    while (given && given[count]) count++;
    const char **list = MF_NEW(pool, const char *, count + 1);
    for (size_t i = 0; list && i < count; i++)
        if (!mf_given_value(given[i], name)) list[kept++] = given[i];
    return list;
}

static uint64_t mix(uint64_t hash, const char *text)
{
    uint64_t pair[] = {hash, mf_hash(text, strlen(text))};
    return mf_hash(pair, sizeof pair);
}

static uint64_t mix_inputs(uint64_t hash, const mf_matrix *data, const mf_matrix *valid,
                           const mf_model *model)
{
    mf_identity identity;
    mf_identity_of_inputs(&identity, data, valid, model);
    for (const mf_trait *t = identity.traits; t < identity.traits + identity.count; t++)
        hash = mix(mix(hash, t->name), t->value);
    return hash;
}

static mf_status mix_table(mf_runner *runner, mf_table_request request, mf_error *err)
{
    mf_feature_table found;
    mf_pool pool = {0};
    mf_context quiet = mf_context_quiet(runner->context);
    mf_status status = mf_feature_table_make(&found, &pool, &request, &quiet.notes, err);
    if (status == MF_OK && found.table.ids.count)
        runner->hash += (request.side + 1) * mf_side_table_hash(&found.table);
    mf_pool_free(&pool);
    return status;
}

mf_status mf_runner_start(mf_runner *out, const mf_context *context, const mf_trial_inputs *in,
                          mf_options given, mf_error *err)
{
    const mf_train_inputs *train = &in->train;
    *out = (mf_runner){context, in, mf_options_get(given, "folder"), 0};
    if (!out->folder) return MF_OK;
    out->hash = mix_inputs(mix(context->device, MF_VERSION), train->data, train->valid, train->init);
    out->hash = mix_inputs(out->hash, train->data, in->test, train->like);
    for (size_t i = 0; i < in->seen.count; i++)
        out->hash = mix_inputs(out->hash, in->seen.items[i], NULL, NULL);
    for (int side = 0; side < 2; side++)
        MF_TRY(mix_table(out,
                         (mf_table_request){side, mf_options_get(given, mf_feature_options[side]),
                                            train->data, train->init, train->like},
                         err));
    return mf_files_start(out->folder, err);
}

typedef struct {
    char name[sizeof((mf_trial *)0)->name + sizeof ".txt"];
    char hash[MF_SETTING_SIZE];
} trial_file;

static trial_file file_of(const mf_trial *trial, const mf_runner *runner)
{
    trial_file file;
    uint64_t hash = runner->hash;
    for (mf_options element = trial->options; *element; element++)
        if (!mf_given_value(*element, "folder")) hash = mix(hash, *element);
    snprintf(file.name, sizeof file.name, "%s.txt", trial->name);
    snprintf(file.hash, sizeof file.hash, "%016" PRIx64, hash);
    return file;
}

mf_status mf_trial_recall(mf_trial *trial, const mf_runner *runner, mf_error *err)
{
    mf_buffer *figures = &trial->figures;
    if (!runner->folder) return MF_OK;
    trial_file file = file_of(trial, runner);
    MF_TRY(mf_files_read(figures, runner->folder, file.name, err));
    if (figures->size && strcmp(mf_figure_named(figures->bytes, "hash").value, file.hash) == 0) return MF_OK;
    mf_pool_free(&figures->pool);
    *figures = (mf_buffer){0};
    return MF_OK;
}

/* One trial while it runs. */
typedef struct {
    mf_trial *trial;
    const mf_runner *runner;
    mf_trial_data *data;
    mf_context context; /* shows the warnings and the progress under the trial's name, and no summary */
    mf_train_plan plan;
    mf_model model;
    mf_pool pool;
} state;

static void pass_warning(void *user, bool is_warning, const char *text)
{
    const state *s = user;
    if (is_warning) mf_warn(&s->runner->context->notes, "%s: %s", s->trial->name, text);
}

static void pass_progress(void *user, double share, const char *text)
{
    const state *s = user;
    mf_progress(&s->runner->context->notes, share, "%s: %s", s->trial->name, text);
}

static bool is_cancelled(void *user)
{
    const state *s = user;
    return mf_is_cancelled(&s->runner->context->notes);
}

static mf_status group(state *s, mf_error *err)
{
    mf_trial_data *data = s->data;
    if (data->grouped.n_entries) return MF_OK;
    data->grouped = mf_matrix_view(data->train);
    return mf_regroup(&data->grouped, &s->context, s->trial->options, err);
}

static mf_status train(state *s, mf_error *err)
{
    const mf_train_inputs *with = &s->runner->in->train;
    mf_train_inputs in = {s->data->train, with->valid, with->init, with->like, .log = NULL};
    MF_TRY(mf_plan_training(&s->plan, in.data, in.init, in.like, s->trial->options, false, err));
    if (!s->plan.parts[0].settings->algorithm->keeps_order) {
        MF_TRY(group(s, err));
        in.data = &s->data->grouped;
    }
    return mf_train(&s->model, NULL, &s->context, &in, s->trial->options, err);
}

static mf_status measure(mf_evaluation *out, state *s, mf_error *err)
{
    mf_matrices more = s->runner->in->seen;
    const char *relevant = mf_options_get(s->trial->options, "test-relevant");
    mf_options options = mf_options_without(&s->pool, s->trial->options, "relevant");
    if (relevant) options = mf_options_with(&s->pool, options, "relevant=%s", relevant);
    const mf_matrix **seen = MF_NEW(&s->pool, const mf_matrix *, more.count + 1);
    MF_TRY(mf_pool_check(&s->pool, err));
    size_t count = 0;
    const char *no_seen = mf_options_get(options, "no-seen");
    bool repeats = mf_factors_repeats(mf_model_lists(&s->model));
    if (!repeats && (!no_seen || strcmp(no_seen, "no") == 0)) seen[count++] = s->data->train;
    for (size_t i = 0; i < more.count; i++) seen[count++] = more.items[i];
    mf_test_inputs in = {s->data->test, .seen = {seen, count}};
    mf_status status = mf_evaluate(out, &s->context, &s->model, &in, options, err);
    mf_pool_free(&out->users.pool);
    return status;
}

static mf_status run(state *s, mf_error *err)
{
    mf_buffer *figures = &s->trial->figures;
    mf_evaluation metrics;
    double began = mf_seconds();
    MF_TRY(train(s, err));
    MF_TRY(measure(&metrics, s, err));
    double seconds = mf_seconds() - began;
    mf_figures_add_model(figures, &s->model);
    mf_figures_add_metrics(figures, &metrics.table);
    mf_buffer_print(figures, "seconds %.3f\n", seconds);
    mf_say(&s->runner->context->notes, "ran %s in %.3f s", s->trial->name, seconds);
    return mf_pool_check(&figures->pool, err);
}

mf_status mf_trial_run(mf_trial *trial, const mf_runner *runner, mf_trial_data *data, mf_error *err)
{
    state s = {trial, runner, data, .context = *runner->context};
    s.context.notes =
        (mf_notes){pass_warning, pass_progress, is_cancelled, .user = &s, runner->context->notes.loan};
    s.context.cluster = NULL;
    mf_status status = mf_error_at(run(&s, err), trial->name, err);
    mf_model_free(&s.model);
    mf_pool_free(&s.plan.pool);
    mf_pool_free(&s.pool);
    if (status != MF_OK || !runner->folder) return status;
    trial_file file = file_of(trial, runner);
    mf_buffer_print(&trial->figures, "hash %s\n", file.hash);
    return mf_files_write(runner->folder, file.name, &trial->figures, err);
}
