/* Contexts, and what happens around every call. */
#include <ctype.h>
#include <omp.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/c_locale.h"
#include "base/cgroup.h"
#include "base/numbers.h"
#include "pipeline/api/call.h"

_Static_assert((int)MFKIT_EUSAGE == MF_EUSAGE && (int)MFKIT_ESTOPPED == MF_ESTOPPED,
               "the statuses are the same");

#define AT(field) offsetof(mfkit_context, field)

static const mf_option options[] = {
    {"device", MF_OPT_CHOICE, AT(stages.device), "where to compute; auto goes by the size of the job", "auto",
     .choices = mf_device_names},
    {"max-gpu-memory", MF_OPT_BYTES, AT(stages.max_gpu_memory),
     "such as 700M or 8G; data beyond it streams from the host", .usual = "what is free", .argument = "SIZE",
     .low = 1, .high = 1e7},
    {"threads", MF_OPT_INT, AT(threads), "CPU threads", .usual = "every core", .low = 1, .high = 1024},
    {0},
};

static mf_status check(mf_options given, mf_error *err)
{
    if (!mf_options_get(given, "max-gpu-memory") ||
        mf_choice_of(mf_device_names, mf_options_get(given, "device")) != MF_DEVICE_CPU)
        return MF_OK;
    return mf_fail(err, MF_EUSAGE, "--max-gpu-memory does nothing with --device cpu");
}

const mf_operation mf_context_operation = {"context_configure", {options}, .check = check};

const char *mfkit_version(void)
{
    return MF_VERSION;
}

/* Copies a message with the options as the front end spells them. Quoted text is the user's, and the flags
 * that follow a tool's name belong to that tool. */
static void respell(char *out, size_t size, const mfkit_callbacks *callbacks, const char *text)
{
    bool is_quoted = false, follows_tool = false;
    size_t used = 0;
    for (const char *at = text; *at && used + 1 < size;) {
        bool starts_word = at == text || at[-1] == ' ' || at[-1] == '(';
        if (*at == '\'') is_quoted = !is_quoted && starts_word;
        if (strchr(";,:", *at)) follows_tool = false;
        if (starts_word && strncmp(at, "mf-", 3) == 0) follows_tool = true;
        if (!callbacks->spell || !starts_word || is_quoted || follows_tool || strncmp(at, "--", 2) != 0 ||
            !islower((unsigned char)at[2])) {
            out[used++] = *at++;
            continue;
        }
        char name[MF_SETTING_SIZE];
        int length = (int)strspn(at + 2, "abcdefghijklmnopqrstuvwxyz0123456789-");
        snprintf(name, sizeof name, "%.*s", length, at + 2);
        out[used] = '\0';
        callbacks->spell(callbacks->user, name, out + used, size - used);
        used += strnlen(out + used, size - used - 1);
        at += 2 + length;
    }
    out[used] = '\0';
}

static void pass_message(void *user, bool is_warning, const char *text)
{
    const mfkit_callbacks *callbacks = user;
    char spelt[4096];
    respell(spelt, sizeof spelt, callbacks, text);
    callbacks->message(callbacks->user, is_warning, spelt);
}

static void pass_progress(void *user, double share, const char *text)
{
    const mfkit_callbacks *callbacks = user;
    callbacks->progress(callbacks->user, share, text);
}

static bool ask_if_cancelled(void *user)
{
    const mfkit_callbacks *callbacks = user;
    return callbacks->is_cancelled && callbacks->is_cancelled(callbacks->user);
}

/* Threads beyond a container's quota would only wait for each other. Processes that share cores divide them.
 * Under ulimit -v each thread's stack and malloc arena count, though
 * they stay untouched, and OpenMP ends the process if it cannot start a thread. */
static int usual_threads(const mfkit_context *context)
{
    enum { BYTES_FOR_A_THREAD = 64 << 20 };
    int64_t threads = context->own_threads;
    bool is_chosen = getenv("OMP_NUM_THREADS");
    if (!is_chosen) threads = mf_min(threads, mf_cgroup_own().cores);
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        threads = mf_min(threads, (int64_t)(limit.rlim_cur / BYTES_FOR_A_THREAD));
    if (context->cluster.n_on_cores && !is_chosen) threads /= context->cluster.n_on_cores;
    return (int)mf_max(threads, 1);
}

void mf_call_begin(mfkit_context *context)
{
    const mfkit_callbacks *callbacks = &context->callbacks;
    bool speaks = mfkit_processes_self(context) == 0;
    context->stages.notes = (mf_notes){speaks && callbacks->message ? pass_message : NULL,
                                       speaks && callbacks->progress ? pass_progress : NULL, ask_if_cancelled,
                                       &context->callbacks, context->loan};
    context->own_locale = uselocale(mf_c_locale());
    context->own_threads = omp_get_max_threads();
    omp_set_num_threads(context->threads > 0 ? context->threads : usual_threads(context));
}

mfkit_status mf_call_end(mfkit_context *context, mf_status status)
{
    if (status != MF_OK) {
        mf_error plain = context->error;
        respell(context->error.text, sizeof context->error.text, &context->callbacks, plain.text);
    }
    omp_set_num_threads(context->own_threads);
    uselocale(context->own_locale);
    return (mfkit_status)status;
}

mf_status mf_handle_new(void *out, size_t size, const char *name, mf_error *err)
{
    size_t length = name ? strlen(name) : 0;
    char *handle = calloc(1, size + length + 1);
    memcpy(out, &handle, sizeof handle);
    if (!handle) return mf_fail(err, MF_ENOMEM, "out of memory; free some, or raise the limit");
    if (name) memcpy(handle + size, name, length + 1);
    return MF_OK;
}

/* A child process would wait for ever on OpenMP's threads, which it does not inherit. So they end before a
 * fork, and start again when they are next needed. */
static void end_threads(void)
{
    omp_pause_resource_all(omp_pause_soft);
}

__attribute__((constructor)) static void prepare_for_forks(void)
{
    pthread_atfork(end_threads, NULL, NULL);
}

mfkit_context *mfkit_context_new(void)
{
    return calloc(1, sizeof(mfkit_context));
}

void mfkit_context_free(mfkit_context *context)
{
    if (!context) return;
    if (context->has_warmer) pthread_join(context->warmer, NULL);
    mf_cluster_leave(context->stages.cluster);
    mfkit_context_lend(context, NULL, NULL);
    free(context);
}

void mfkit_context_warm(mfkit_context *context)
{
    if (context->has_warmer || context->stages.device == MF_DEVICE_CPU || context->stages.cluster) return;
    context->has_warmer = pthread_create(&context->warmer, NULL, mf_compute_warm, NULL) == 0;
}

mfkit_status mfkit_context_configure(mfkit_context *context, mfkit_options given)
{
    return MF_CALL_WITH(context, mf_context_operation, given,
                        mf_options_read(options, context, given, &context->error));
}

void mfkit_context_set_callbacks(mfkit_context *context, const mfkit_callbacks *callbacks)
{
    context->callbacks = callbacks ? *callbacks : (mfkit_callbacks){0};
}

const char *mfkit_last_error(const mfkit_context *context)
{
    return context->error.text;
}

mfkit_status mfkit_fail(mfkit_context *context, mfkit_status status, const char *format, ...)
{
    mf_error message; /* an argument may be the last error */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message.text, sizeof message.text, format, arguments);
    va_end(arguments);
    context->error = message;
    return status;
}

static mf_status join(mfkit_context *context)
{
    /* Time for the launcher to end the job, so that one message stands for all. */
    enum { SECONDS_FOR_FIRST_TO_FAIL = 3 };
    mf_cluster *cluster = &context->cluster;
    if (context->stages.cluster || !mf_cluster_detect(cluster)) return MF_OK;
    bool is_first = cluster->self == 0;
    mf_status status = mf_cluster_join(cluster, &context->error);
    if (cluster->transport) context->stages.cluster = cluster;
    if (status != MF_OK && !is_first && (!cluster->transport || cluster->count == 1))
        sleep(SECONDS_FOR_FIRST_TO_FAIL);
    return status;
}

mfkit_status mfkit_processes_join(mfkit_context *context)
{
    return MF_CALL(context, join(context));
}

int mfkit_processes_count(const mfkit_context *context)
{
    return mf_cluster_count(context->stages.cluster);
}

int mfkit_processes_self(const mfkit_context *context)
{
    return mf_cluster_self(context->stages.cluster);
}

mfkit_status mfkit_processes_agree(mfkit_context *context, mfkit_status own)
{
    return MF_CALL(context, mf_cluster_agree(context->stages.cluster, (mf_status)own, &context->error));
}
