/* The command line that the tools share: an option table drives getopt_long and prints --help. */
#ifndef MF_TOOLS_CLI_H
#define MF_TOOLS_CLI_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "tools/messages.h"

enum { MF_MAX_REPEATS = 64 };

/* The arguments of an option that may be given several times. */
typedef struct {
    int count;
    const char *items[MF_MAX_REPEATS];
} mf_repeated;

/* An option's type decides the type of its field. A field whose option is not given keeps its value, so a
 * value outside the range (0, -1, NAN, NULL) can stand for "not given". */
typedef enum {
    MF_OPT_FLAG,    /* bool */
    MF_OPT_INT,     /* int32_t */
    MF_OPT_INT64,   /* int64_t */
    MF_OPT_REAL,    /* double */
    MF_OPT_BYTES,   /* int64_t: from 700, 700M or 0.7GB, in powers of ten; the range is in MB */
    MF_OPT_TEXT,    /* const char * */
    MF_OPT_CHOICE,  /* an enum or int: the place in `choices` */
    MF_OPT_REPEATED /* mf_repeated */
} mf_option_type;

typedef struct {
    const char *name; /* without the dashes; NULL ends a table */
    mf_option_type type;
    size_t field;     /* offsetof, in the tool's options */
    const char *help; /* NULL hides the option */
    char letter;
    const char *argument;       /* its name in --help; a choice lists its words */
    double min, max;            /* numbers only */
    bool above_min, below_max;  /* the bound itself is refused */
    const char *const *choices; /* ends with NULL */
    bool writes;                /* its FILE is an output, which must not replace an operand or another FILE */
    bool renewed;               /* it names an input that --output, and no other, may replace */
} mf_option;

typedef struct {
    const char *name;     /* "mf-split" */
    const char *operands; /* "[IN]" */
    const char *purpose;  /* a sentence or two */
    const char *example;
    const mf_option *options; /* every tool also has --threads, --quiet, --help and --version */
    int min_operands, max_operands;
    bool in_place; /* the output is a new version of the operand, and may replace it */
} mf_cli;

typedef struct {
    int count;
    char **items;
} mf_operands;

/* For a tool that is `in_place` only at times: refuses an --output that is one of the operands. */
MF_MUST_USE mf_status mf_cli_protect_operands(const char *output, const char *const *operands, int count,
                                              mf_error *err);

/* Rows that mean the same in every tool that has them. */
#define MF_OPTION_OUTPUT(offset)                                                                             \
    {                                                                                                        \
        "output", MF_OPT_TEXT, offset, "the file to write (default: stdout)",                                \
            .letter = 'o', .argument = "FILE", .writes = true                                                \
    }
#define MF_OPTION_SEED(offset)                                                                               \
    {                                                                                                        \
        "seed", MF_OPT_INT64, offset, "names the random choices (default: 1)", .min = 0, .max = 0x1p53       \
    }
#define MF_OPTION_DEVICE(offset)                                                                             \
    {                                                                                                        \
        "device", MF_OPT_CHOICE, offset, "where to compute (default: auto, by the size of the job)",         \
            .choices = mf_device_names                                                                       \
    }
#define MF_OPTION_SPREADSHEET(offset)                                                                        \
    {                                                                                                        \
        "spreadsheet", MF_OPT_FLAG, offset, "guard IDs that a spreadsheet would run as formulas",            \
            .letter = 0                                                                                      \
    }

/* Fills `options` and `operands`, and prepares the process: threads and signals. Exits after --help and
 * --version. */
MF_MUST_USE mf_status mf_cli_parse(const mf_cli *cli, int argc, char **argv, void *options,
                                   mf_operands *operands, mf_error *err);

bool mf_cli_has_threads(void); /* whether --threads was given */

/* Operand `index`, or "-" if there are fewer. */
const char *mf_cli_operand(const mf_operands *operands, int index);

/* Fails if more than one of the paths is "-", since the second would find stdin used up. NULL is no path. */
MF_MUST_USE mf_status mf_cli_check_stdin(const char *const *paths, int n_paths, const mf_repeated *more,
                                         mf_error *err);

/* Flushes stdout, reports a failure and gives the exit status: 0, 1 (failed) or 2 (usage). */
int mf_cli_finish(const mf_cli *cli, mf_status status, mf_error *err);

int mf_cli_exit_status(mf_status status);

#endif
