#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "tools/signals.h"
#include "tools/tool.h"

static const mf_flag flags[] = {
    MF_FLAG_OUTPUT,
    {"valid", "FILE", .help = "a matrix to score after every epoch"},
    {"init", "MODEL", "start from this model's rows, matched by ID", .renewed = true},
    {"like", "MODEL", "repeat this model's parts and settings, but for those that flags give",
     .renewed = true},
    {"log", "FILE", "write a JSON line for each epoch", .writes = true},
    {0},
};

enum { MODEL, LOG, CHECKPOINT };

static mfkit_status open_outputs(mf_command *c)
{
    const char *log = mf_value(c, "log"), *checkpoint = mf_value(c, "checkpoint");
    mfkit_output **outs = c->outputs;
    MF_DO(mf_open_output(c, MFKIT_OUTPUT_MODEL));
    if (log) MF_DO(mfkit_output_open(c->context, log, MFKIT_OUTPUT_LOG, &outs[LOG]));
    if (checkpoint) MF_DO(mfkit_output_open(c->context, checkpoint, MFKIT_OUTPUT_MODEL, &outs[CHECKPOINT]));
    if (mfkit_output_same(outs[CHECKPOINT], outs[MODEL]) || mfkit_output_same(outs[CHECKPOINT], outs[LOG]))
        return mfkit_fail(c->context, MFKIT_EUSAGE, "--checkpoint and another output would both go to %s",
                          checkpoint);
    mfkit_output_free(outs[CHECKPOINT]); /* the library writes it */
    outs[CHECKPOINT] = NULL;
    if (!mfkit_output_same(outs[MODEL], outs[LOG])) return MFKIT_OK;
    return mfkit_fail(c->context, MFKIT_EUSAGE, "the model and --log would both go to %s",
                      mfkit_output_name(outs[MODEL]));
}

static mfkit_status check_flags(const mf_command *c)
{
    const char *output = mf_value(c, "output"), *update = mf_value(c, "update");
    if (update && strcmp(update, "both") != 0 && !mf_value(c, "init"))
        return mfkit_fail(c->context, MFKIT_EUSAGE,
                          "--update holds one side of a model fixed; name that model with --init");
    if (mfkit_processes_count(c->context) == 1 || (output && strcmp(output, "-") != 0)) return MFKIT_OK;
    return mfkit_fail(c->context, MFKIT_EUSAGE,
                      "the launcher does not pass on binary output safely; name the model's file with -o");
}

/* Waits until a pipe has something or has ended. */
static bool has_stdin(void)
{
    struct stat about;
    struct pollfd in = {0, POLLIN, 0};
    if (fstat(in.fd, &about) != 0) return false;
    if (S_ISSOCK(about.st_mode)) return recv(in.fd, &(char){0}, 1, MSG_PEEK) != 0;
    if (!S_ISFIFO(about.st_mode)) return S_ISREG(about.st_mode) && about.st_size > 0;
    return poll(&in, 1, -1) < 0 || in.revents & POLLIN;
}

/* New rows that come from a table need no entries. */
static bool has_entries(const mf_command *c)
{
    const char *update = mf_value(c, "update");
    bool adds_rows = update && strcmp(update, "both") != 0 &&
                     mf_value(c, strcmp(update, "items") == 0 ? "item-features" : "user-features");
    return !adds_rows || strcmp(c->operands[0], "-") != 0 || has_stdin();
}

static mfkit_status run(mf_command *c)
{
    mfkit_matrix **data = &c->matrices[0], **valid = &c->matrices[1];
    mfkit_model **model = &c->models[0], **init = &c->models[1], **like = &c->models[2];
    bool writes = mfkit_processes_self(c->context) == 0;
    MF_DO(check_flags(c));
    if (writes) MF_DO(open_outputs(c));
    if (has_entries(c) || mf_value(c, "valid")) MF_DO(mfkit_matrix_load(c->context, c->operands[0], data));
    MF_DO(mf_load_valid(c, *data, valid));
    MF_DO(mf_load_model(c, "init", init));
    MF_DO(mf_load_model(c, "like", like));
    /* Until now there was nothing to save, so a signal ended the run at once. */
    if (mf_value(c, "checkpoint")) mf_signals_defer();
    MF_DO(mfkit_train(c->context, *data, &(mfkit_training){*valid, *init, *like, c->outputs[LOG]},
                      c->options[0], model));
    if (writes) MF_DO(mfkit_model_write(c->context, *model, c->outputs[MODEL]));
    return mf_commit(c);
}

static const mf_tool tool = {
    .name = "mf-train",
    .operands = "[IN]",
    .purpose = "Fits a model to a matrix. Ratings give a model that both predicts ratings and makes lists,\n"
               "counts give one that makes lists, and cells or a dense table give non-negative components.",
    .example = "mf-train train.mf -o model.mf",
    .flags = flags,
    .max_operands = 1,
    .operations = {"train"},
    .warms = true,
    .trains = true,
    .is_distributed = true,
    .run = run,
};

int main(int argc, char **argv)
{
    return mf_tool_main(&tool, argc, argv);
}
