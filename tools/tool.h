/* What a tool declares, and the command line that it then gets. The tools are clients of include/mfkit.h. */
#ifndef MF_TOOLS_TOOL_H
#define MF_TOOLS_TOOL_H

#include "include/mfkit.h"

enum { MF_MAX_REPEATS = 64, MF_MAX_OPERATIONS = 2, MF_MAX_FLAGS = 96 };

/* A flag of the tool itself, which usually names a file. The other flags are the library's options. */
typedef struct {
    const char *name;     /* NULL ends a table */
    const char *argument; /* its name in the help, where FILE and MODEL are paths; NULL if it takes none */
    const char *help;     /* NULL hides the flag */
    char letter;
    bool writes;  /* it names an output, which must not replace an input */
    bool renewed; /* it names an input that --output, and no other, may replace */
    bool repeats;
} mf_flag;

#define MF_FLAG_OUTPUT                                                                                       \
    {                                                                                                        \
        "output", "FILE", "the file to write (default: stdout)", .letter = 'o', .writes = true               \
    }

#define MF_FLAG_LABELS                                                                                       \
    {                                                                                                        \
        "labels", "FILE", .help = "show the items' titles, from this table of IDs and titles"                \
    }

typedef struct mf_command mf_command;

typedef struct {
    const char *name;     /* "mf-split" */
    const char *operands; /* "[IN]" */
    const char *purpose;  /* a sentence or two */
    const char *example;
    const mf_flag *flags; /* every tool also has --threads, --quiet, --help and --version */
    const char *operations[MF_MAX_OPERATIONS]; /* whose options are flags too */
    const char *without[2];                    /* those of their options that are no flags */
    int min_operands, max_operands;
    bool in_place; /* the output is a new version of the operand, and may replace it */
    bool computes; /* it has --device */
    bool warms;    /* a large last operand means work for a GPU, which is then started while that is read */
    const char *stays_cold; /* a flag under which that work is too little */
    bool trains;            /* it has --max-gpu-memory too */
    bool is_distributed;    /* it may run as several processes */
    mfkit_status (*run)(mf_command *command);
} mf_tool;

/* One flag as it was given. */
typedef struct {
    const char *name, *value; /* the value of a flag without one is "yes" */
    int owner;                /* the place among the tool's operations, or one of those below */
    bool is_path, writes, renewed;
} mf_given;

enum { MF_OF_TOOL = -1, MF_OF_CONTEXT = MF_MAX_OPERATIONS };

enum { MF_MAX_HANDLES = 5 };

struct mf_command {
    const mf_tool *tool;
    mfkit_context *context;
    int n_operands, n_given;
    const char *const *operands; /* an optional one that was left out is "-" */
    mf_given *given;
    mfkit_options options[MF_MAX_OPERATIONS + 1]; /* by owner */

    /* What the tool has made, which is freed when it ends. */
    mfkit_matrix *matrices[MF_MAX_HANDLES], *seen[MF_MAX_REPEATS];
    mfkit_model *models[MF_MAX_HANDLES];
    mfkit_ids *lists[MF_MAX_HANDLES];
    mfkit_output *outputs[MF_MAX_HANDLES];
    mfkit_labels *labels;
};

/* Runs the tool, and gives the exit status: 0, 1 (failed) or 2 (usage). */
int mf_tool_main(const mf_tool *tool, int argc, char **argv);

/* The last value given to a flag, or NULL. */
const char *mf_value(const mf_command *command, const char *name);

/* Opens outputs[0] at the path of --output, or on stdout. */
mfkit_status mf_open_output(mf_command *command, mfkit_output_kind kind);

/* Commits all the outputs. */
mfkit_status mf_commit(mf_command *command);

/* Refuses --seen with --no-seen, before any file is read. */
mfkit_status mf_check_seen(const mf_command *command);

/* These read the file that a flag names, and do nothing if it was not given. */
mfkit_status mf_load_matrix(mf_command *command, const char *flag, mfkit_matrix **out);
mfkit_status mf_load_valid(mf_command *command, const mfkit_matrix *train, mfkit_matrix **out);
mfkit_status mf_load_model(mf_command *command, const char *flag, mfkit_model **out);
mfkit_status mf_load_seen(mf_command *command, mfkit_matrices *out);

/* Reads --labels into the command, for models[0]. The tool's second operation is "labels_read". */
mfkit_status mf_load_labels(mf_command *command);

/* Returns from the calling function if `call` fails. */
#define MF_DO(call)                                                                                          \
    do {                                                                                                     \
        mfkit_status done = (call);                                                                          \
        if (done != MFKIT_OK) return done;                                                                   \
    } while (0)

#endif
