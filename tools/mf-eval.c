#include "formats/matrix_file.h"
#include "formats/metric_table.h"
#include "formats/model_file.h"
#include "pipeline/evaluate.h"
#include "pipeline/scoring.h"
#include "tools/cli.h"

typedef struct {
    const char *model, *test, *output;
    bool json;
    mf_device_choice device;
} options;

static const mf_option table[] = {
    {"json", MF_OPT_FLAG, offsetof(options, json), "print JSON instead of a table", .letter = 0},
    MF_OPTION_OUTPUT(offsetof(options, output)),
    MF_OPTION_DEVICE(offsetof(options, device)),
    {0},
};

static const mf_cli cli = {
    .name = "mf-eval",
    .operands = "MODEL TEST",
    .purpose = "Measures a model on held-out entries, beside baselines that it ought to beat.",
    .example = "mf-eval model.mf test.mf",
    .options = table,
    .min_operands = 2,
    .max_operands = 2,
};

typedef struct {
    mf_model model;
    mf_matrix test;
    mf_compute compute;
    mf_output out;
    mf_metric_table results;
} state;

static mf_status measure_ratings(state *s, const options *opt, mf_error *err)
{
    static const char *const baselines[] = {"mean", "biases", NULL};
    mf_rating_report r = {0};
    mf_metric_table *t = &s->results;
    mf_status status = mf_evaluate_ratings(&r, &s->compute, &s->model, &s->test, err);
    if (status != MF_OK) mf_error_locate(err, mf_input_name(opt->test));
    MF_TRY(status);
    t->metrics[t->n_metrics++] = (mf_metric){"rmse", r.model.rmse, baselines, {r.mean.rmse, r.biases.rmse}};
    t->metrics[t->n_metrics++] = (mf_metric){"mae", r.model.mae, baselines, {r.mean.mae, r.biases.mae}};
    t->tallies[t->n_tallies++] = (mf_tally){"scored", "test entries, cold ones included", r.scored};
    t->tallies[t->n_tallies++] =
        (mf_tally){"cold", "of them have a user or item with no training entry", r.cold};
    if (r.cold == r.scored)
        mf_warn("every test entry is cold; do the model and the test set share their IDs?");
    return MF_OK;
}

static mf_status run(state *s, const options *opt, mf_error *err)
{
    MF_TRY(mf_output_open(&s->out, opt->output, MF_OUTPUT_TEXT, err));
    MF_TRY(mf_model_read(&s->model, opt->model, err));
    MF_TRY(mf_matrix_read_csr(&s->test, opt->test, err));
    if (s->test.n_entries == 0)
        return mf_fail(err, MF_EDATA, "%s: has no entries; hold out a larger share",
                       mf_input_name(opt->test));
    if (!mf_errors_apply(&s->model, &s->test))
        return mf_fail(err, MF_EDATA, "RMSE needs a test set with values, and a model that predicts them");
    MF_TRY(mf_scoring_open(&s->compute, opt->device, &s->model, s->test.n_entries, 0, err));
    MF_TRY(measure_ratings(s, opt, err));
    mf_say("evaluated %s entries on %s", mf_thousands(s->test.n_entries).text, s->compute.description);
    MF_TRY(mf_metric_table_write(&s->results, opt->json, &s->out, err));
    return mf_output_commit(&s->out, err);
}

int main(int argc, char **argv)
{
    options opt = {.output = "-"};
    state s = {0};
    mf_operands operands;
    mf_error err = {0};

    mf_status status = mf_cli_parse(&cli, argc, argv, &opt, &operands, &err);
    if (status == MF_OK) {
        opt.model = operands.items[0];
        opt.test = operands.items[1];
        status = run(&s, &opt, &err);
    }
    mf_output_close(&s.out);
    mf_compute_close(&s.compute);
    mf_matrix_free(&s.test);
    mf_model_free(&s.model);
    return mf_cli_finish(&cli, status, &err);
}
