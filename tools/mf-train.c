#include <stdio.h>
#include <string.h>

#include "formats/matrix_file.h"
#include "formats/model_file.h"
#include "pipeline/train.h"
#include "tools/cli.h"

typedef struct {
    const char *output, *valid, *log;
    mf_train_request request;
} train_options;

#define SETTING(name) offsetof(train_options, request.settings.name)

static const mf_option options[] = {
    MF_OPTION_OUTPUT(offsetof(train_options, output)),
    {"algo", MF_OPT_CHOICE, SETTING(algorithm), "the algorithm (default: auto, which takes sgd)",
     .choices = mf_algorithm_names},
    {"rank", MF_OPT_INT, SETTING(rank), "factors for each user and item (default: 64)", .letter = 'k',
     .min = 1, .max = MF_MAX_RANK},
    {"epochs", MF_OPT_INT, SETTING(epochs), "run exactly N (default: chosen on --valid, or on a hold-out)",
     .min = 1, .max = 1e6},
    {"lambda", MF_OPT_REAL, SETTING(lambda), "regularisation (default: from how sparse the data is)",
     .min = 0, .max = 10},
    {"lr", MF_OPT_REAL, SETTING(lr), "the first epoch's step size (default: from the data)", .min = 0,
     .above_min = true, .max = 1000},
    {"decay", MF_OPT_REAL, SETTING(decay), "epoch t, from 0, steps by lr / (1 + decay t^1.5) (default: 0.3)",
     .min = 0, .max = 1000},
    {"precision", MF_OPT_CHOICE, SETTING(precision),
     "how factors are held (default: fp16 on a GPU, else fp32)", .choices = mf_precision_names},
    {"rounding", MF_OPT_CHOICE, SETTING(rounding), "how they are rounded to fp16 (default: stochastic)",
     .choices = mf_rounding_names},
    {"switch-interval", MF_OPT_INT, SETTING(switching.interval), "mixed: epochs between checks (default: 2)",
     .min = 1, .max = 1e6},
    {"switch-sample", MF_OPT_REAL, SETTING(switching.sample_share),
     "mixed: the share of updates sampled (default: 0.05)", .min = 0, .above_min = true, .max = 1},
    {"switch-threshold", MF_OPT_REAL, SETTING(switching.threshold),
     "mixed: the growth in agreement that widens a group (default: 2)", .min = 0, .max = 1e9},
    {"valid", MF_OPT_TEXT, offsetof(train_options, valid), "a matrix to score after every epoch",
     .argument = "FILE"},
    {"log", MF_OPT_TEXT, offsetof(train_options, log), "write a JSON line for each epoch",
     .argument = "FILE"},
    MF_OPTION_SEED(SETTING(seed)),
    MF_OPTION_DEVICE(offsetof(train_options, request.device)),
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
    bool validated = !isnan(record->valid_rmse);
    int32_t most = planned > 0 ? planned : MF_MOST_EPOCHS;
    mf_progress((double)record->epoch / most, "epoch %d of %s%d, %s RMSE %.5g", record->epoch,
                planned > 0 ? "" : "at most ", most, validated ? "validation" : "training",
                validated ? record->valid_rmse : record->train_rmse);
    return context ? mf_train_log_write(context, record, err) : MF_OK;
}

static void summarise(const mf_model *model, const mf_matrix *ratings, const mf_train_report *report)
{
    const mf_train_settings *s = &report->settings;
    const mf_train_outcome *fit = &report->fit;
    mf_say("%s at rank %d in %s, on %s", model->algorithm, s->rank, mf_precision_names[s->precision],
           report->device);
    mf_say("%s entries, %s users, %s items; lr %g, decay %g, lambda %g",
           mf_thousands(ratings->n_entries).text, mf_thousands(ratings->users.count).text,
           mf_thousands(ratings->items.count).text, s->lr, s->decay, s->lambda);
    if (report->n_held)
        mf_say("a hold-out of %s entries did best after epoch %d (RMSE %.5g); fitting again on everything",
               mf_thousands(report->n_held).text, report->holdout.epoch_kept, report->holdout.valid_rmse);
    mf_say("ran %d epoch%s of %.3g ms each", fit->epochs_run, fit->epochs_run == 1 ? "" : "s",
           1e3 * fit->seconds / fit->epochs_run);
    if (s->precision == MF_MIXED)
        mf_say("widened %d group%s to fp32", fit->n_widened, fit->n_widened == 1 ? "" : "s");
    if (!isnan(fit->valid_rmse))
        mf_say("kept epoch %d, with validation RMSE %.5g", fit->epoch_kept, fit->valid_rmse);
    if (model->min == model->max)
        mf_warn("every value is %g, so the model can only predict that; SGD needs ratings that differ",
                model->min);
    else if (ratings->value_kind == MF_VALUES_COUNT)
        mf_warn(
            "the values are counts, and SGD fits them as ratings: it learns nothing from the absent entries");
}

static mf_status read_ratings(mf_matrix *out, const char *path, mf_error *err)
{
    MF_TRY(mf_matrix_read_csr(out, path, err));
    if (out->n_entries > 0) return MF_OK;
    return mf_fail(err, MF_EDATA, "%s: has no entries; check the stage that made it", mf_input_name(path));
}

static mf_status open_outputs(mf_output *model, mf_output *log, const train_options *opt, mf_error *err)
{
    MF_TRY(mf_output_open(model, opt->output, MF_OUTPUT_DURABLE, err));
    if (opt->log) MF_TRY(mf_output_open(log, opt->log, MF_OUTPUT_TEXT, err));
    if (!mf_output_same(model, log)) return MF_OK;
    return mf_fail(err, MF_EUSAGE, "the model and --log would both go to %s", model->name);
}

static mf_status run(const train_options *opt, const char *input, mf_error *err)
{
    mf_output outputs[2] = {0}, *output = &outputs[0], *log = &outputs[1];
    mf_matrix ratings = {0}, valid = {0};
    mf_model model = {0};
    mf_train_report report;
    mf_status status;

    MF_TRY(mf_train_settings_check(&opt->request.settings, err));
    if (opt->valid && strcmp(opt->valid, "-") == 0 && strcmp(input, "-") == 0)
        return mf_fail(err, MF_EUSAGE, "the ratings and --valid cannot both come from stdin");
    mf_train_request request = opt->request;
    request.listener = (mf_epoch_listener){report_epoch, opt->log ? log : NULL};
    request.holdout_listener = (mf_epoch_listener){report_epoch, NULL};

    if ((status = open_outputs(output, log, opt, err))) goto done;
    if ((status = read_ratings(&ratings, input, err))) goto done;
    if (opt->valid && (status = read_ratings(&valid, opt->valid, err))) goto done;
    if ((status = mf_train(&model, &report, &ratings, opt->valid ? &valid : NULL, &request, err))) goto done;
    if ((status = mf_model_write(&model, output, err))) goto done;
    if ((status = mf_output_commit_all(outputs, 2, err))) goto done;
    summarise(&model, &ratings, &report);
done:
    mf_model_free(&model);
    mf_matrix_free(&valid);
    mf_matrix_free(&ratings);
    mf_output_close(log);
    mf_output_close(output);
    return status;
}

int main(int argc, char **argv)
{
    train_options opt = {.output = "-", .request.settings = mf_train_settings_unset()};
    mf_operands operands;
    mf_error err = {0};

    mf_status status = mf_cli_parse(&cli, argc, argv, &opt, &operands, &err);
    if (status == MF_OK) status = run(&opt, mf_cli_operand(&operands, 0), &err);
    return mf_cli_finish(&cli, status, &err);
}
