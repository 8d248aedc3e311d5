#include "pipeline/train/fit.h"

#include "algorithms/list.h"
#include "algorithms/settings.h"
#include "base/layout.h"
#include "base/thousands.h"
#include "pipeline/data/group.h"
#include "pipeline/train/summary.h"
#include "pipeline/train/validation.h"

typedef struct {
    mf_train_inputs in;
    const mf_train_plan *plan;
    mf_training training;
    mf_compute compute;
    mf_checkpoint checkpoint;
    mf_matrix entries, valid, aligned, grouped;
} workspace;

static mf_status check_distributed(const mf_settings *s, const mf_cluster *cluster, mf_error *err)
{
    char others[128] = "";
    if (s->method->row_cost) return MF_OK;
    for (const mf_algorithm *const *a = mf_algorithms; *a; a++)
        if ((*a)->row_cost) mf_append_word(others, sizeof others, " or ", (*a)->name);
    return mf_fail(err, MF_EUSAGE,
                   "--algo %s runs in one process only, and %d were started; use %s, or start one",
                   s->algorithm->name, cluster->count, others);
}

/* Checks that all the processes were given the same, and copies this one's share of the data. */
static mf_status take_partition(workspace *w, const mf_matrix *data, mf_error *err)
{
    mf_cluster *cluster = w->training.context->cluster;
    const mf_part_plan *first = &w->plan->parts[0];
    mf_identity identity = w->training.identity;
    for (int i = 0; i < w->plan->n_parts; i++) {
        const mf_part_plan *part = &w->plan->parts[i];
        MF_TRY(check_distributed(part->settings, cluster, err));
        mf_identity_add_part(&identity, i > 0, part->settings, part->learns_likes ? part->relevant : NAN);
    }
    mf_identity_add(&identity, "task", "%s",
                    w->plan->parts[w->plan->n_parts - 1].learns_likes ? "likes" : "values");
    mf_identity_add(&identity, "holdout", "%s", mf_split_kind_names[first->holdout]);
    if (w->plan->options.checkpoint.path) mf_identity_add(&identity, "checkpoint", "given");
    MF_TRY(mf_identity_agree(&identity, "give every process the same files and flags", cluster, err));
    const mf_factor_side *fixed_users =
        first->settings->update == MF_UPDATE_ITEMS ? &first->init->users : NULL;
    MF_TRY(mf_partition_take(&w->entries, data, fixed_users,
                             first->settings->method->row_cost(first->settings), cluster, err));
    mf_pool_shed(&w->in.data->pool);
    return MF_OK;
}

/* Times are half of the entries' bytes, so they come along only where they are used. */
static bool wants_times(const workspace *w)
{
    bool wants = w->in.valid && w->in.valid->times;
    for (const mf_part_plan *part = w->plan->parts; part < w->plan->parts + w->plan->n_parts; part++) {
        const mf_algorithm *method = part->settings->method;
        bool holds_out =
            part->settings->epochs < 0 && !method->unvalidated_epochs && !method->watch && !part->init;
        wants |= method->uses_times || (holds_out && part->holdout != MF_BY_RANDOM);
    }
    return wants;
}

static mf_status read_inputs(workspace *w, mf_error *err)
{
    const mf_context *context = w->training.context;
    const mf_matrix *valid = w->in.valid;
    mf_matrix data = *w->in.data;
    if (!wants_times(w)) data.times = NULL;
    if (context->cluster || w->plan->options.checkpoint.path) {
        mf_identity_of_inputs(&w->training.identity, w->in.data, valid, w->in.init);
        for (int side = 0; side < 2 && w->in.tables; side++)
            mf_identity_add_table(&w->training.identity, mf_feature_options[side], &w->in.tables[side].table);
    }
    MF_TRY(context->cluster ? take_partition(w, &data, err) : mf_matrix_view_csr(&w->entries, &data, err));
    w->training.entries = &w->entries;
    w->training.n_entries = w->in.data->n_entries;
    if (!valid) return MF_OK;
    MF_TRY(mf_matrix_view_csr(&w->valid, valid, err));
    return mf_validation_keep_apart(&w->valid, context, &w->entries, w->plan->parts[0].repeats, err);
}

/* Leaves out the entries that the fixed side does not know. */
static mf_status align(workspace *w, mf_error *err)
{
    mf_training *t = &w->training;
    bool fixes_users = w->plan->options.update == MF_UPDATE_ITEMS;
    MF_TRY(mf_align_entries(&w->aligned, &t->entries, &t->n_entries, &w->plan->parts[0], t->context->cluster,
                            err));
    if (t->n_entries == 0)
        return mf_fail(err, MF_EDATA,
                       "no entry has %s that the model was trained on; check that both use the same IDs",
                       fixes_users ? "a user" : "an item");
    if (t->n_entries < w->in.data->n_entries)
        mf_warn(&t->context->notes,
                "left out %s entries whose %s the fixed side does not know; --update both would learn them",
                mf_thousands(w->in.data->n_entries - t->n_entries).text, fixes_users ? "users" : "items");
    return MF_OK;
}

static double core_seconds(const workspace *w, int part)
{
    const mf_settings *s = w->plan->parts[part].settings;
    mf_matrix shape = *w->training.entries;
    shape.n_entries = w->training.n_entries;
    return s->method->core_seconds(&shape, s);
}

/* Loading cuBLAS and cuSOLVER takes as long as copying this much does. */
static const double LIBRARY_BYTES = 1.5e9;

/* The size of the whole job decides, so that every process makes the same choice. A run that is resumed stays
 * on its kind of device. */
static mf_status open_device(workspace *w, mf_error *err)
{
    const mf_context *context = w->training.context;
    const mf_matrix *entries = w->training.entries;
    mf_cluster *cluster = context->cluster;
    double rows = (double)entries->users.count + entries->items.count,
           n_processes = mf_cluster_count(cluster);
    double bytes = 0, seconds = 0;
    bool loads_libraries = false;
    for (int i = 0; i < w->plan->n_parts; i++) {
        bytes +=
            8 * (double)w->training.n_entries / n_processes + 8 * rows * w->plan->parts[i].settings->rank;
        seconds += core_seconds(w, i) / n_processes;
        loads_libraries |= w->plan->parts[i].settings->method->loads_libraries;
    }
    if (loads_libraries) bytes += LIBRARY_BYTES;
    if (w->checkpoint.is_waiting) seconds = w->checkpoint.head.on_gpu ? INFINITY : 0;
    MF_TRY(
        mf_compute_open_at(&w->compute, cluster ? cluster->place : 0, context->device, seconds, bytes, err));
    if (context->max_gpu_memory > 0) mf_compute_limit_memory(&w->compute, (size_t)context->max_gpu_memory);
    mf_identity device = {0};
    mf_identity_add(&device, "the device", "%s (%s)", w->compute.backend->name, w->compute.arithmetic);
    return mf_identity_agree(&device,
                             "the model would depend on who solves which rows, so give all the same "
                             "--device, MFKIT_SIMD or kind of GPU",
                             cluster, err);
}

static mf_status group(workspace *w, mf_error *err)
{
    const mf_settings *s = w->plan->parts[0].settings;
    const mf_matrix *entries = w->training.entries;
    if (!s->method->needs_groups || !s->method->needs_groups(s)) return MF_OK;
    if (entries->user_groups.count && entries->item_groups.count) return MF_OK;
    w->training.entries = &w->grouped;
    return mf_group_for_training(&w->grouped, entries, &w->compute, err);
}

static mf_status train_parts(mf_model *model, mf_train_report *report, workspace *w, mf_error *err)
{
    for (int i = 0; i < w->plan->n_parts; i++) {
        mf_part_request request = {&w->plan->parts[i], .is_second = i > 0};
        if (i == 0) request.valid = w->in.valid ? &w->valid : NULL;
        if (i == 0) request.log = w->in.log;
        if (i > 0) mf_checkpoint_finish_part(&w->checkpoint, &model->parts[0]);
        MF_TRY(mf_train_part(&model->parts[i], &report->parts[i], &w->training, &request, err));
        model->n_parts++;
        mf_say_trained(&w->training, request.plan, &model->parts[i], &report->parts[i], w->in.data);
    }
    return MF_OK;
}

static mf_status fit(mf_model *model, mf_train_report *report, workspace *w, mf_error *err)
{
    const mf_context *context = w->training.context;
    const mf_train_options *options = &w->plan->options;
    MF_TRY(read_inputs(w, err));
    if (options->checkpoint.path) {
        w->training.checkpoint = &w->checkpoint;
        MF_TRY(mf_checkpoint_open(&w->checkpoint, &options->checkpoint, context, w->in.log, err));
    }
    if (options->update != MF_UPDATE_BOTH) MF_TRY(align(w, err));
    MF_TRY(open_device(w, err));
    MF_TRY(group(w, err));
    return train_parts(model, report, w, err);
}

mf_status mf_fit_parts(mf_model *out, mf_train_report *report, const mf_context *context,
                       const mf_train_inputs *inputs, const mf_train_plan *plan, mf_error *err)
{
    workspace w = {
        *inputs, plan,
        .training = {context, .compute = &w.compute, .given = inputs->data, .tables = inputs->tables}};
    mf_status status = fit(out, report, &w, err);
    mf_matrix_free(&w.grouped);
    mf_matrix_free(&w.aligned);
    mf_matrix_free(&w.valid);
    mf_matrix_free(&w.entries);
    mf_checkpoint_close(&w.checkpoint);
    mf_compute_close(&w.compute);
    return status;
}
