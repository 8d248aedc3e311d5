#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/layout.h"
#include "base/numbers.h"
#include "formats/matrix_file.h"
#include "formats/model_file.h"
#include "pipeline/algorithm.h"
#include "pipeline/evaluate.h"
#include "pipeline/nmf_problem.h"
#include "pipeline/reconstruction.h"
#include "pipeline/seen.h"
#include "pipeline/strays.h"
#include "pipeline/train.h"
#include "tools/processes.h"
#include "tools/signals.h"

typedef struct {
    const char *output, *valid, *init, *log, *beta;
    mf_train_request request;
} train_options;

#define SETTING(name) offsetof(train_options, request.settings.name)
#define CHECKPOINT(name) offsetof(train_options, request.checkpoint.name)

enum { CHECKPOINT_SECONDS = 300 };

static const mf_option options[] = {
    MF_OPTION_OUTPUT(offsetof(train_options, output)),
    {"algo", MF_OPT_CHOICE, SETTING(algorithm),
     "the algorithm (default: auto, which takes bayes for ratings, ials for counts and nmf for a dense "
     "matrix)",
     .choices = mf_algorithm_names},
    {"rank", MF_OPT_INT, SETTING(rank),
     "factors for each user and item (default: 64; for ials 128, for nmf 10)", .letter = 'k', .min = 1,
     .max = MF_MAX_RANK},
    {"epochs", MF_OPT_INT, SETTING(epochs),
     "run exactly N (default: bayes 120; nmf by --tolerance; else chosen on --valid or a hold-out, or ials "
     "15)",
     .min = 1, .max = 1e6},
    {"lambda", MF_OPT_REAL, SETTING(lambda),
     "sgd, als, ials: regularisation (default: from how sparse the data is); nmf: the L2 penalty", .min = 0,
     .max = 1e6},
    {"lr", MF_OPT_REAL, SETTING(lr), "sgd: the first epoch's step size (default: from the data)", .min = 0,
     .above_min = true, .max = 1000},
    {"decay", MF_OPT_REAL, SETTING(decay),
     "sgd: epoch t, from 0, steps by lr / (1 + decay t^1.5) (default: 0.3)", .min = 0, .max = 1000},
    {"precision", MF_OPT_CHOICE, SETTING(precision),
     "how factors are held (default: fp16 on a GPU, or mixed for nmf; else fp32)",
     .choices = mf_precision_names},
    {"rounding", MF_OPT_CHOICE, SETTING(rounding), "sgd: how they are rounded to fp16 (default: stochastic)",
     .choices = mf_rounding_names},
    {"switch-interval", MF_OPT_INT, SETTING(switching.interval), "mixed: epochs between checks (default: 2)",
     .min = 1, .max = 1e6},
    {"switch-sample", MF_OPT_REAL, SETTING(switching.sample_share),
     "mixed: the share of updates sampled (default: 0.05)", .min = 0, .above_min = true, .max = 1},
    {"switch-threshold", MF_OPT_REAL, SETTING(switching.threshold),
     "mixed: the growth in agreement that widens a group (default: 2)", .min = 0, .max = 1e9},
    {"solver", MF_OPT_CHOICE, SETTING(solver),
     "als, bayes, ials: how a row is solved (default: cg); nmf: hals (the default for beta 2) or mu",
     .choices = mf_solver_names},
    {"cg-steps", MF_OPT_INT, SETTING(cg_steps), "steps for each row and epoch (default: 3; for bayes 6)",
     .min = 1, .max = 1e4},
    {"no-biases", MF_OPT_FLAG, SETTING(no_biases), "als, bayes: fit only the mean and the factors",
     .letter = 0},
    {"alpha", MF_OPT_REAL, SETTING(alpha),
     "ials: an entry counts 1 + alpha x its weight times (default: from the density)", .min = 0,
     .above_min = true, .max = 1e9},
    {"nu", MF_OPT_REAL, SETTING(nu), "ials: the power of a row's count in its ridge (default: 1)", .min = 0,
     .max = 1},
    {"weight", MF_OPT_CHOICE, SETTING(weight),
     "ials: how values become weights (default: log, if they differ)", .choices = mf_weighting_names},
    {"beta", MF_OPT_TEXT, offsetof(train_options, beta),
     "nmf: the divergence: frobenius (2, the default), kl (1), is (0) or a number", .argument = "X"},
    {"l1", MF_OPT_REAL, SETTING(l1), "nmf: the L1 penalty (default: 0)", .min = 0, .max = 1e9},
    {"missing", MF_OPT_CHOICE, SETTING(missing),
     "nmf: what an absent entry is (default: skip in a dense table, else zero)", .choices = mf_missing_names},
    {"start", MF_OPT_CHOICE, SETTING(start),
     "nmf: the first factors (default: nndsvd, or random if cells are skipped)", .choices = mf_start_names},
    {"tolerance", MF_OPT_REAL, SETTING(tolerance),
     "nmf: stop once ten epochs gain less than this share of the loss (default: 1e-4)", .min = 0, .max = 1},
    {"init", MF_OPT_TEXT, offsetof(train_options, init), "start from this model's rows, matched by ID",
     .argument = "MODEL", .renewed = true},
    {"update", MF_OPT_CHOICE, SETTING(update),
     "the side to train; the other stays as in --init (default: both)", .choices = mf_update_names},
    {"valid", MF_OPT_TEXT, offsetof(train_options, valid), "a matrix to score after every epoch",
     .argument = "FILE"},
    {"log", MF_OPT_TEXT, offsetof(train_options, log), "write a JSON line for each epoch", .argument = "FILE",
     .writes = true},
    {"checkpoint", MF_OPT_TEXT, CHECKPOINT(path),
     "save the run here at intervals, and on SIGINT, SIGTERM or SIGUSR1", .argument = "FILE", .writes = true},
    {"checkpoint-every", MF_OPT_REAL, CHECKPOINT(interval), "the interval; 0 is every epoch (default: 300)",
     .argument = "SECONDS", .min = 0, .max = 1e9},
    {"resume", MF_OPT_FLAG, CHECKPOINT(resumes), "go on from the file of --checkpoint, if it exists",
     .letter = 0},
    MF_OPTION_SEED(SETTING(seed)),
    MF_OPTION_DEVICE(offsetof(train_options, request.device)),
    {"max-gpu-memory", MF_OPT_BYTES, offsetof(train_options, request.max_gpu_memory),
     "such as 700M or 8G; data beyond it streams from the host (default: what is free)", .argument = "SIZE",
     .min = 1, .max = 1e7},
    {0},
};

static const mf_cli cli = {
    .name = "mf-train",
    .operands = "[IN]",
    .purpose = "Fits a model to a matrix: score = mean + user bias + item bias + p . q.",
    .example = "mf-train train.mf -k 128 --valid valid.mf -o model.mf",
    .options = options,
    .max_operands = 1,
};

/* `context` is the log, or NULL. */
static mf_status report_epoch(void *context, const mf_epoch_record *record, int32_t planned, mf_error *err)
{
    char measure[64] = "";
    if (!isnan(record->train_rmse))
        snprintf(measure, sizeof measure, ", training RMSE %.5g", record->train_rmse);
    if (!isnan(record->valid_rmse))
        snprintf(measure, sizeof measure, ", validation RMSE %.5g", record->valid_rmse);
    if (!isnan(record->valid_ndcg))
        snprintf(measure, sizeof measure, ", validation NDCG %.4f", record->valid_ndcg);
    int32_t most = planned > 0 ? planned : -planned;
    mf_progress((double)record->epoch / most, "epoch %d of %s%d%s", record->epoch,
                planned > 0 ? "" : "at most ", most, measure);
    return context ? mf_train_log_write(context, record, err) : MF_OK;
}

/* The other lines of the summary give the epochs and the precision. */
static void say_settings(const mf_model *model, const mf_matrix *ratings)
{
    char list[sizeof model->settings + (size_t)4 * MF_MAX_SETTINGS] = "";
    for (const mf_setting *s = model->settings; s < model->settings + model->n_settings; s++)
        if (strcmp(s->name, "epochs") != 0 && strcmp(s->name, "precision") != 0)
            snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s %s", *list ? ", " : "", s->name,
                     s->value);
    mf_say("%s entries, %s users, %s items; %s", mf_thousands(ratings->n_entries).text,
           mf_thousands(ratings->users.count).text, mf_thousands(ratings->items.count).text, list);
}

static void warn_of_values(const mf_model *model, const mf_matrix *ratings, const mf_train_report *report)
{
    if (report->n_unknown)
        mf_warn("left out %s entries whose %s the fixed side does not know; --update both would learn them",
                mf_thousands(report->n_unknown).text,
                report->settings.update == MF_UPDATE_USERS ? "items" : "users");
    if (model->score_kind != MF_SCORE_RATING || report->settings.update != MF_UPDATE_BOTH) return;
    if (model->min == model->max)
        mf_warn("every value is %g, so the model can only predict that; --algo ials learns from which "
                "entries exist",
                model->min);
    else if (ratings->value_kind == MF_VALUES_COUNT)
        mf_warn("the values are counts, and %s fits them as ratings; --algo ials learns from the absent "
                "entries too",
                model->algorithm);
    else if (report->chosen_for && mf_values_look_like_counts(ratings, model) &&
             !mf_find_strays(ratings).count)
        mf_warn("the values look like counts; if they are, use --algo ials, or mf-convert --values count");
}

static void summarise_nmf(const mf_model *model, const mf_matrix *ratings, const mf_train_report *report)
{
    const mf_train_outcome *fit = &report->fit;
    if (fit->left_fp16)
        mf_say("went on in fp32 after epoch %d, as the error neared fp16's rounding", fit->left_fp16);
    if (!isnan(fit->relative_error))
        mf_say("loss %.7g, relative error %.6g", fit->loss, fit->relative_error);
    else if (!isnan(fit->loss))
        mf_say("loss %.7g", fit->loss);
    if (report->settings.tolerance >= 0 && !fit->has_settled)
        mf_warn("the loss was still falling after %d epochs; --epochs N runs longer", fit->epochs_run);
    if (!isnan(fit->valid_rmse) && mf_model_fits_zeros(model))
        mf_warn("the validation entries were fitted as zeros, so their RMSE cannot tell when to stop; leave "
                "out --valid, or give --missing skip");
    else if (report->guessed_missing && ratings->value_kind == MF_VALUES_RATING && !ratings->is_dense &&
             !ratings->users.positional && !ratings->items.positional)
        mf_warn(
            "absent entries were fitted as zeros; if they are unknown, as with ratings, give --missing skip");
}

static void summarise(const mf_model *model, const mf_matrix *ratings, const mf_train_report *report,
                      const mf_cluster *cluster)
{
    char processes[48] = "";
    if (cluster) snprintf(processes, sizeof processes, ", in each of %d processes", cluster->count);
    const mf_train_settings *s = &report->settings;
    const mf_train_outcome *fit = &report->fit;
    if (report->chosen_for) mf_say("auto chose %s for %s", model->algorithm, report->chosen_for);
    mf_say("%s at rank %d in %s, on %s%s", model->algorithm, s->rank, mf_precision_names[s->precision],
           report->device, processes);
    say_settings(model, ratings);
    if (report->memory.streamed)
        mf_say("held %.0f MB on the GPU, and streamed %.0f MB that did not fit from the host",
               ceil((double)report->memory.resident / 1e6), ceil((double)report->memory.streamed / 1e6));
    else if (report->memory.resident)
        mf_say("held %.0f MB on the GPU", ceil((double)report->memory.resident / 1e6));
    if (report->n_held)
        mf_say("a hold-out of %s entries did best after epoch %d (RMSE %.5g); fitting again on everything",
               mf_thousands(report->n_held).text, report->holdout.epoch_kept, report->holdout.valid_rmse);
    mf_say("ran %d epoch%s of %.3g ms each", fit->epochs_run, fit->epochs_run == 1 ? "" : "s",
           1e3 * fit->seconds / fit->epochs_run);
    if (s->algorithm == MF_ALGORITHM_NMF)
        summarise_nmf(model, ratings, report);
    else if (s->precision == MF_MIXED)
        mf_say("widened %d group%s to fp32", fit->n_widened, fit->n_widened == 1 ? "" : "s");
    if (!isnan(fit->valid_rmse))
        mf_say("kept epoch %d, with validation RMSE %.5g", fit->epoch_kept, fit->valid_rmse);
    if (!isnan(fit->valid_ndcg))
        mf_say("kept epoch %d, with validation NDCG@%d %.4f", fit->epoch_kept, MF_VALID_CUTOFF,
               fit->valid_ndcg);
    warn_of_values(model, ratings, report);
}

/* A matrix of which only a part will be taken stays as it is stored, and out of memory. */
static mf_status read_ratings(mf_matrix *out, const char *path, bool is_for_part, mf_error *err)
{
    out->pool.sheds = is_for_part;
    MF_TRY(is_for_part ? mf_matrix_read(out, path, err) : mf_matrix_read_csr(out, path, err));
    if (out->n_entries > 0) return MF_OK;
    return mf_fail(err, MF_EDATA, "%s: has no entries; check the stage that made it", mf_input_name(path));
}

static void warn_of_strays(const mf_matrix *m, const char *path, const mf_train_settings *s)
{
    if (m->value_kind != MF_VALUES_RATING || s->algorithm == MF_ALGORITHM_IALS) return;
    mf_strays strays = mf_find_strays(m);
    if (!strays.count) return;
    int32_t row, column;
    mf_matrix_locate(&row, &column, m, strays.first);
    mf_text user = mf_ids_get(&m->users, row), item = mf_ids_get(&m->items, column);
    mf_warn("%s: %s value%s far from the others, such as %g for user '%.*s' and item '%.*s', and will "
            "distort the fit; mend the data, or use mf-filter --min-value %.7g --max-value %.7g",
            mf_input_name(path), mf_thousands(strays.count).text, strays.count == 1 ? " lies" : "s lie",
            m->values[strays.first], (int)mf_min((int64_t)user.length, 60), user.bytes,
            (int)mf_min((int64_t)item.length, 60), item.bytes, strays.low, strays.high);
}

static mf_status warn_of_overlap(const mf_matrix *valid, const mf_matrix *ratings, mf_cluster *cluster,
                                 mf_error *err)
{
    int64_t overlap;
    mf_seen_file training = {.matrix = mf_matrix_view(ratings)};
    MF_TRY(mf_seen_overlap(&overlap, &(mf_seen){.count = 1, .files = &training}, valid, err));
    MF_TRY(mf_cluster_add(cluster, &overlap, 1, err));
    if (overlap && mf_cluster_self(cluster) == 0)
        mf_warn("%s of %s validation entries are also in the training data, so they cannot tell when to "
                "stop; keep the two apart, as mf-split --valid-out does",
                mf_thousands(overlap).text, mf_thousands(valid->n_entries).text);
    return MF_OK;
}

/* What a run owns. */
typedef struct {
    mf_output outputs[2]; /* the model and the log; process 0 alone opens them */
    mf_matrix ratings, part, valid;
    mf_model model, init;
    mf_train_request request;
} session;

static mf_status read_inputs(session *s, const train_options *opt, const char *input, mf_error *err)
{
    mf_cluster *cluster = opt->request.cluster;
    bool speaks = mf_cluster_self(cluster) == 0;
    MF_TRY(read_ratings(&s->ratings, input, cluster != NULL, err));
    if (speaks) warn_of_strays(&s->ratings, input, &opt->request.settings);
    if (opt->valid) MF_TRY(read_ratings(&s->valid, opt->valid, false, err));
    if (opt->valid && speaks) warn_of_strays(&s->valid, opt->valid, &opt->request.settings);
    if (opt->init) MF_TRY(mf_model_read(&s->init, opt->init, err));
    if (cluster)
        MF_TRY(mf_train_take_part(&s->part, &s->ratings, opt->valid ? &s->valid : NULL, &s->request, err));
    return opt->valid ? warn_of_overlap(&s->valid, cluster ? &s->part : &s->ratings, cluster, err) : MF_OK;
}

/* So that a bad path fails now, and not at the first save. */
static mf_status try_checkpoint(const char *path, const mf_output *model, const mf_output *log, mf_error *err)
{
    mf_output trial;
    struct stat about;
    if (strcmp(path, "-") == 0 || strncmp(path, "/dev/std", 8) == 0 ||
        (stat(path, &about) == 0 && !S_ISREG(about.st_mode)))
        return mf_fail(err, MF_EUSAGE,
                       "--checkpoint is replaced at each save, so it must be a regular file, and %s is not",
                       path);
    mf_status status = mf_output_open(&trial, path, MF_OUTPUT_DURABLE, err);
    if (status == MF_OK && (mf_output_same(&trial, model) || mf_output_same(&trial, log)))
        status = mf_fail(err, MF_EUSAGE, "--checkpoint and another output would both go to %s", path);
    mf_output_close(&trial);
    return status;
}

static mf_status open_outputs(mf_output *model, mf_output *log, const train_options *opt, mf_error *err)
{
    MF_TRY(mf_output_open(model, opt->output, MF_OUTPUT_DURABLE, err));
    if (opt->log) MF_TRY(mf_output_open(log, opt->log, MF_OUTPUT_TEXT, err));
    if (opt->request.checkpoint.path) MF_TRY(try_checkpoint(opt->request.checkpoint.path, model, log, err));
    if (!mf_output_same(model, log)) return MF_OK;
    return mf_fail(err, MF_EUSAGE, "the model and --log would both go to %s", model->name);
}

static mf_status check_options(const train_options *opt, const char *input, mf_error *err)
{
    const char *inputs[] = {input, opt->valid, opt->init};
    MF_TRY(mf_train_settings_check(&opt->request.settings, NULL, err));
    MF_TRY(mf_cli_check_stdin(inputs, MF_COUNT(inputs), &(mf_repeated){0}, err));
    if (opt->request.settings.update != MF_UPDATE_BOTH && !opt->init)
        return mf_fail(err, MF_EUSAGE,
                       "--update holds one side of a model fixed; name that model with --init");
    if (opt->request.max_gpu_memory && opt->request.device == MF_DEVICE_CPU)
        return mf_fail(err, MF_EUSAGE, "--max-gpu-memory does nothing with --device cpu");
    const mf_checkpoint_request *checkpoint = &opt->request.checkpoint;
    if (!checkpoint->path && (checkpoint->resumes || checkpoint->interval >= 0))
        return mf_fail(err, MF_EUSAGE, "--resume and --checkpoint-every need --checkpoint FILE");
    if (!opt->request.cluster) return MF_OK;
    for (size_t i = 0; i < MF_COUNT(inputs); i++) MF_TRY(mf_processes_check_input(inputs[i], err));
    if (strcmp(opt->output, "-") != 0) return MF_OK;
    return mf_fail(err, MF_EUSAGE,
                   "the launcher does not pass on binary output safely; name the model's file with -o");
}

/* Until now there was nothing to save, so a signal ended the run at once. */
static void arm_checkpoints(mf_checkpoint_request *checkpoint, mf_output *log)
{
    if (checkpoint->interval < 0) checkpoint->interval = CHECKPOINT_SECONDS;
    checkpoint->is_told_to_stop = mf_signals_asked_to_stop;
    checkpoint->log = log->is_open ? log : NULL;
    checkpoint->notes = (mf_notes){mf_say, mf_warn, NULL};
    mf_signals_defer();
}

static mf_status train(session *s, const train_options *opt, const char *input, mf_error *err)
{
    mf_train_request *request = &s->request;
    mf_output *output = &s->outputs[0], *log = &s->outputs[1];
    mf_train_report report;
    bool is_first = mf_cluster_self(request->cluster) == 0;
    request->init = opt->init ? &s->init : NULL;
    request->part = &s->part;
    if (is_first) {
        request->listener = (mf_epoch_listener){report_epoch, opt->log ? log : NULL, opt->log != NULL};
        request->holdout_listener = (mf_epoch_listener){report_epoch, NULL, false};
        MF_TRY(open_outputs(output, log, opt, err));
    }
    MF_TRY(read_inputs(s, opt, input, err));
    if (request->checkpoint.path) arm_checkpoints(&request->checkpoint, log);
    mf_status trained =
        mf_train(&s->model, &report, &s->ratings, opt->valid ? &s->valid : NULL, request, err);
    MF_TRY(mf_cluster_agree(request->cluster, trained, err));
    if (!is_first) return MF_OK;
    MF_TRY(mf_model_write(&s->model, output, err));
    MF_TRY(mf_output_commit_all(s->outputs, MF_COUNT(s->outputs), err));
    summarise(&s->model, &s->ratings, &report, request->cluster);
    mf_warn_if_other_scale(mf_compare_scales(&s->model, &s->valid), "validation");
    if (request->settings.update != MF_UPDATE_BOTH)
        mf_warn_if_other_scale(mf_compare_scales(&s->init, &s->ratings), "new");
    return MF_OK;
}

static mf_status run(const train_options *opt, const char *input, mf_error *err)
{
    session s = {.request = opt->request};
    MF_TRY(check_options(opt, input, err));
    mf_status status = train(&s, opt, input, err);
    mf_model_free(&s.model);
    mf_model_free(&s.init);
    mf_matrix_free(&s.valid);
    mf_matrix_free(&s.part);
    mf_matrix_free(&s.ratings);
    for (size_t i = 0; i < MF_COUNT(s.outputs); i++) mf_output_close(&s.outputs[i]);
    return status;
}

int main(int argc, char **argv)
{
    train_options opt = {.output = "-",
                         .request.settings = mf_train_settings_unset(),
                         .request.checkpoint.interval = MF_UNSET};
    mf_operands operands;
    mf_error err = {0};

    mf_status status = mf_cli_parse(&cli, argc, argv, &opt, &operands, &err);
    status = mf_processes_start(&opt.request.cluster, status, &err);
    if (status == MF_OK && opt.beta) status = mf_beta_parse(&opt.request.settings.beta, opt.beta, &err);
    if (status == MF_OK) status = run(&opt, mf_cli_operand(&operands, 0), &err);
    int code = mf_processes_finish(&cli, opt.request.cluster, status, &err);
    if (status == MF_ESTOPPED) mf_signals_obey();
    return code;
}
