#include <string.h>

#include "tools/tool.h"

static const mf_flag flags[] = {
    MF_FLAG_OUTPUT,
    {"seen", "FILE", "leave this matrix's entries out of the lists and the test set; repeatable",
     .repeats = true},
    {"history", "FILE", .help = "fold in these entries first, to test on users whom the model has not met"},
    {"per-user", "FILE", "also write each user's ranking metrics, as CSV or Parquet", .writes = true},
    {"json", .help = "print JSON instead of a table"},
    {0},
};

enum { SUMMARY, PER_USER };

static mfkit_status open_outputs(mf_command *c)
{
    const char *per_user = mf_value(c, "per-user");
    MF_DO(mf_open_output(c, MFKIT_OUTPUT_METRICS));
    if (per_user) MF_DO(mfkit_output_open(c->context, per_user, MFKIT_OUTPUT_ROWS, &c->outputs[PER_USER]));
    if (!mfkit_output_same(c->outputs[SUMMARY], c->outputs[PER_USER])) return MFKIT_OK;
    return mfkit_fail(c->context, MFKIT_EUSAGE,
                      "the figures and --per-user would both go to %s; name two files",
                      mfkit_output_name(c->outputs[PER_USER]));
}

static mfkit_status write_outputs(mf_command *c, const mfkit_metrics *metrics)
{
    bool as_json = mf_value(c, "json") || strcmp(mfkit_output_format(c->outputs[SUMMARY]), "json") == 0;
    if (c->outputs[PER_USER]) MF_DO(mfkit_metrics_write_users(c->context, metrics, c->outputs[PER_USER]));
    MF_DO(mfkit_metrics_write(c->context, metrics, as_json, c->outputs[SUMMARY]));
    return mf_commit(c);
}

static mfkit_status run(mf_command *c)
{
    enum { TEST, HISTORY };
    const char *history = mf_value(c, "history");
    mfkit_matrices seen;
    mfkit_metrics *metrics;
    MF_DO(mf_check_seen(c));
    MF_DO(open_outputs(c));
    MF_DO(mfkit_model_load(c->context, c->operands[0], &c->models[0]));
    MF_DO(mfkit_test_read(c->context, c->models[0], c->operands[1], &c->matrices[TEST]));
    if (history) MF_DO(mfkit_history_read(c->context, c->models[0], history, &c->matrices[HISTORY]));
    MF_DO(mf_load_seen(c, &seen));
    MF_DO(mfkit_evaluate_new_users(c->context, c->models[0], c->matrices[HISTORY], c->matrices[TEST], &seen,
                                   c->options[0], &metrics));
    mfkit_status status = write_outputs(c, metrics);
    mfkit_metrics_free(metrics);
    return status;
}

static const mf_tool tool = {
    .name = "mf-eval",
    .operands = "MODEL TEST",
    .purpose =
        "Measures a model on held-out entries, beside baselines that it ought to beat: RMSE and MAE of\n"
        "its ratings, and precision, recall, NDCG, MAP, hit rate, MRR and coverage of its lists, with 95%\n"
        "intervals. A model without a history needs --seen or --no-seen for the lists. For nmf, also the\n"
        "relative error and the divergence. For yes and no, also the log loss and AUC.",
    .example = "mf-eval model.mf test.mf",
    .flags = flags,
    .min_operands = 2,
    .max_operands = 2,
    .operations = {"evaluate"},
    .computes = true,
    .warms = true,
    .stays_cold = "rank-if-needed",
    .run = run,
};

int main(int argc, char **argv)
{
    return mf_tool_main(&tool, argc, argv);
}
