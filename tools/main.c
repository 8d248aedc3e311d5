/* The life of a tool's process, around its `run`. */
#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/help.h"
#include "tools/messages.h"
#include "tools/paths.h"
#include "tools/signals.h"

/* An OpenMP thread that waits spins for milliseconds, which on a busy machine are taken from the thread that
 * it waits for. Spinning for about as long as a wake-up takes loses little on an idle one. libgomp reads that
 * setting only as it is loaded, so the program starts again. If it cannot, it goes on as it is. */
static void shorten_spinning(char **argv)
{
    if (getenv("GOMP_SPINCOUNT") || getenv("OMP_WAIT_POLICY") || setenv("GOMP_SPINCOUNT", "3000", 0) != 0)
        return;
    if (!getauxval(AT_BASE)) return; /* the loader itself was run, with this program as its argument */
    execv((const char *)getauxval(AT_EXECFN), argv); /* NOLINT(performance-no-int-to-ptr) */
}

/* Otherwise the next file opened would become stderr, say, and take in the messages. Each is opened the wrong
 * way round, so that using it still fails. */
static void occupy_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0) open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

/* Under ulimit -v, each thread's malloc arena (64 MB) counts though it stays untouched. */
static void fit_address_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) mallopt(M_ARENA_MAX, 1);
}

/* Jansson uses it too: short of memory, it would call good text malformed, or drop characters without a word.
 */
static void *allocate_or_end(size_t size)
{
    void *memory = malloc(size);
    if (memory) return memory;
    mf_complain("out of memory; free some, or raise the limit");
    mfkit_output_abandon_all();
    _exit(1);
}

/* The flags of one owner as the library takes them, in one block. */
static mfkit_options list_options(const mf_command *c, int owner)
{
    size_t size = ((size_t)c->n_given + 1) * sizeof(char *);
    for (int i = 0; i < c->n_given; i++)
        size += strlen(c->given[i].name) + strlen(c->given[i].value) + sizeof "=";
    char **list = allocate_or_end(size), **next = list, *text = (char *)(list + c->n_given + 1);
    for (const mf_given *flag = c->given; flag < c->given + c->n_given; flag++) {
        if (flag->owner != owner) continue;
        *next++ = text;
        text += sprintf(text, "%s=%s", flag->name, flag->value) + 1;
    }
    *next = NULL;
    return (mfkit_options)list;
}

/* Returns false if no flag asks for a text about the tool. */
static bool print_texts(const mf_command *c, const mf_flag_list *flags)
{
    if (mf_value(c, "help"))
        mf_print_help(c->tool, flags);
    else if (mf_value(c, "print-manual"))
        mf_print_manual(c->tool, flags);
    else if (mf_value(c, "print-completion"))
        mf_print_completion(c->tool, flags);
    else if (mf_value(c, "version"))
        printf("%s (mfkit) %s\n", c->tool->name, mfkit_version());
    else
        return false;
    return true;
}

static mfkit_status check_operands(mf_command *c)
{
    static const char *with_stdin[2];
    const mf_tool *tool = c->tool;
    if (c->n_operands < tool->min_operands)
        return mfkit_fail(c->context, MFKIT_EUSAGE, "needs %s", tool->operands);
    if (c->n_operands > tool->max_operands)
        return mfkit_fail(c->context, MFKIT_EUSAGE, "unexpected argument '%s'",
                          c->operands[tool->max_operands]);
    if (c->n_operands > tool->min_operands || c->n_operands == tool->max_operands) return MFKIT_OK;
    with_stdin[0] = c->operands[0];
    with_stdin[c->n_operands++] = "-";
    c->operands = with_stdin;
    return MFKIT_OK;
}

static bool is_large(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && about.st_size > 64 << 20;
}

static mfkit_status run(mf_command *c)
{
    for (int owner = 0; owner <= MF_OF_CONTEXT; owner++) c->options[owner] = list_options(c, owner);
    MF_DO(mfkit_context_configure(c->context, c->options[MF_OF_CONTEXT]));
    for (int i = 0; i < MF_MAX_OPERATIONS && c->tool->operations[i]; i++)
        MF_DO(mfkit_options_check(c->context, c->tool->operations[i], c->options[i]));
    MF_DO(check_operands(c));
    MF_DO(mf_check_paths(c));
    mf_messages_start(c->tool->name, mf_value(c, "quiet") != NULL);
    mfkit_context_set_callbacks(c->context, &(mfkit_callbacks){mf_show_message, mf_show_progress,
                                                               .is_cancelled = mf_signals_asked_to_stop});
    bool warms = c->tool->warms && !(c->tool->stays_cold && mf_value(c, c->tool->stays_cold));
    if (warms && is_large(c->operands[c->n_operands - 1])) mfkit_context_warm(c->context);
    return c->tool->run(c);
}

static mfkit_status start(mf_command *c, int argc, char **argv)
{
    static mf_flag_list flags;
    mf_list_flags(&flags, c->tool);
    mfkit_status parsed = mf_parse_flags(c, &flags, argc, argv);
    if (parsed == MFKIT_OK && print_texts(c, &flags)) return MFKIT_OK;
    fit_address_limit();
    json_set_alloc_funcs(allocate_or_end, free);
    mf_signals_install();
    if (c->tool->is_distributed) MF_DO(mfkit_processes_join(c->context));
    return parsed == MFKIT_OK ? run(c) : parsed;
}

static void free_command(mf_command *c)
{
    for (int i = 0; i < MF_MAX_HANDLES; i++) {
        mfkit_output_free(c->outputs[i]);
        mfkit_matrix_free(c->matrices[i]);
        mfkit_model_free(c->models[i]);
        mfkit_ids_free(c->lists[i]);
    }
    for (int i = 0; i < MF_MAX_REPEATS; i++) mfkit_matrix_free(c->seen[i]);
    for (int owner = 0; owner <= MF_OF_CONTEXT; owner++) free((void *)c->options[owner]);
    mfkit_labels_free(c->labels);
    free(c->given);
}

/* The message comes before the processes part, since their launcher ends all as soon as one fails. */
static mfkit_status finish(const mf_command *c, mfkit_status status, char *const *words)
{
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == MFKIT_OK)
        status = mfkit_fail(c->context, MFKIT_EIO, "stdout: cannot write: %s; %s", strerror(errno),
                            errno == EPIPE ? "the program that was to read it has ended"
                                           : "free some space or write elsewhere");
    status = mfkit_processes_agree(c->context, status);
    if (status == MFKIT_OK || mfkit_processes_self(c->context) != 0) return status;
    mf_show_error(mfkit_last_error(c->context), words);
    if (status == MFKIT_EUSAGE) fprintf(stderr, "Try '%s --help'.\n", c->tool->name);
    return status;
}

int mf_tool_main(const mf_tool *tool, int argc, char **argv)
{
    shorten_spinning(argv);
    size_t most_flags = 1; /* "-qq" is two */
    for (int i = 1; i < argc; i++)
        most_flags += argv[i][0] != '-' ? 0 : argv[i][1] == '-' ? 1 : strlen(argv[i]);
    occupy_closed_streams();
    mf_messages_start(tool->name, false);
    mf_command command = {tool, mfkit_context_new(), .given = allocate_or_end(most_flags * sizeof(mf_given))};
    if (!command.context) {
        mf_complain("out of memory; free some, or raise the limit");
        free(command.given);
        return 1;
    }
    mfkit_status status = start(&command, argc, argv);
    free_command(&command);
    status = finish(&command, status, argv);
    mfkit_context_free(command.context);
    if (status == MFKIT_ESTOPPED) mf_signals_obey();
    return status == MFKIT_OK ? 0 : status == MFKIT_EUSAGE ? 2 : 1;
}
