/* What every function of include/mfkit.h does around its work. */
#ifndef MF_PIPELINE_API_CALL_H
#define MF_PIPELINE_API_CALL_H

#include <locale.h>
#include <pthread.h>

#include "base/entries.h"
#include "formats/loan.h"
#include "include/mfkit.h"
#include "pipeline/context.h"
#include "pipeline/operation.h"
#include "pipeline/serve/seen.h"

struct mfkit_context {
    mf_context stages;
    mfkit_callbacks callbacks;
    int32_t threads; /* MF_UNSET for the caller's own number */
    mf_cluster cluster;
    mf_lent_data *loan; /* the latest, or NULL */
    mf_error error;
    pthread_t warmer;
    bool has_warmer;

    /* The calling thread's own, while a call runs. */
    locale_t own_locale;
    int own_threads;

    mf_status checked; /* what MF_CALL_WITH found of the options */
};

/* Puts the calling thread in the C locale, with the context's number of threads. */
void mf_call_begin(mfkit_context *context);

/* Puts it back, and spells the options in a failure's message. */
mfkit_status mf_call_end(mfkit_context *context, mf_status status);

/* Refuses an option that the operation does not have, a wrong value, and options that do not go together. */
MF_MUST_USE mf_status mf_operation_check(const mf_operation *operation, mf_options given, mf_error *err);

/* `work` is an expression that gives an mf_status, and leaves its message in context->error. */
#define MF_CALL(context, work) (mf_call_begin(context), mf_call_end(context, work))

/* The same, once the options have been checked. */
#define MF_CALL_WITH(context, operation, given, work)                                                        \
    MF_CALL(context, ((context)->checked = mf_operation_check(&(operation), given, &(context)->error))       \
                         ? (context)->checked                                                                \
                         : (work))

extern const mf_operation mf_context_operation, mf_matrix_new_operation;

/* Makes a zeroed handle, with `name` copied to just after it unless that is NULL. `out` points to a pointer.
 */
MF_MUST_USE mf_status mf_handle_new(void *out, size_t size, const char *name, mf_error *err);

/* That copy. */
#define MF_HANDLE_NAME(handle) ((const char *)((handle) + 1))

/* Entries from arrays, in their order and with repeats kept. */
MF_MUST_USE mf_status mf_entries_from_arrays(mf_entries *out, const mfkit_entries *arrays, mf_error *err);

/* Yields `status`. It gives the matrix its handle's name or, after a failure, frees it and sets it to NULL.
 */
mfkit_status mf_keep_matrix(mfkit_status status, mfkit_matrix **matrix);

/* Likewise for a table, which it finishes. */
mfkit_status mf_keep_table(mfkit_context *context, mfkit_status status, mfkit_table **table);

static inline mf_matrices mf_matrices_of(const mfkit_matrices *m)
{
    return m ? (mf_matrices){(const mf_matrix *const *)m->items, m->count} : (mf_matrices){0};
}

#endif
