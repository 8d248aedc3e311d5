/* libmfkit: matrix factorization on the CPU or a GPU. docs/c-api.md is the manual.
 *
 * A function that can fail returns a status, and mfkit_last_error then gives the message. It sets the handles
 * that it was to make to NULL. The library neither prints nor exits, and it does not depend on the locale.
 *
 * A context is for one thread at a time. Any number of threads may use one matrix or model at once, each with
 * its own context, as long as none changes or frees it. A path of "-" is stdin or stdout. */
#ifndef MFKIT_H
#define MFKIT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef enum {
    MFKIT_OK,
    MFKIT_EUSAGE,  /* a wrong option or argument */
    MFKIT_EDATA,   /* the input is not what it should be */
    MFKIT_EIO,     /* a file cannot be read or written */
    MFKIT_ENOMEM,  /* memory is short */
    MFKIT_EDEVICE, /* the GPU, MPI or a module cannot be used */
    MFKIT_ESTOPPED /* the call was cancelled */
} mfkit_status;

typedef struct mfkit_context mfkit_context;
typedef struct mfkit_matrix mfkit_matrix;
typedef struct mfkit_model mfkit_model;
typedef struct mfkit_metrics mfkit_metrics;
typedef struct mfkit_ids mfkit_ids;
typedef struct mfkit_labels mfkit_labels;
typedef struct mfkit_output mfkit_output;

/* An ID that is not terminated. Print it with "%.*s". */
typedef struct {
    int length;
    const char *bytes;
} mfkit_text;

const char *mfkit_version(void);

/* Options ------------------------------------------------------------------------------------------------ */

/* A list of "name=value" that ends with NULL, or NULL for none. The names and values are those of the tools'
 * flags, and a flag without a value is its name alone: MFKIT_OPTIONS("rank=32", "no-biases"). */
typedef const char *const *mfkit_options;
#define MFKIT_OPTIONS(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef enum {
    MFKIT_FLAG,
    MFKIT_INTEGER,
    MFKIT_REAL,
    MFKIT_SIZE,
    MFKIT_TEXT,
    MFKIT_CHOICE
} mfkit_option_type;

typedef struct {
    const char *name;
    mfkit_option_type type;
    char letter;        /* of its short flag, or 0 */
    bool writes;        /* it names a file that is written */
    char argument[256]; /* N, X, FILE and so on, or the choices with | between; empty for a flag */
    char help[768];     /* with the default */
} mfkit_option;

/* An operation is named as its function is, without "mfkit_": "train", say, or "context_configure". This
 * describes its options in turn, from index 0, and gives false after the last. */
bool mfkit_option_at(const char *operation, int index, mfkit_option *out);

/* Checks options as far as that can be done without the data. The operation itself does so too. */
mfkit_status mfkit_options_check(mfkit_context *context, const char *operation, mfkit_options options);

/* Contexts ----------------------------------------------------------------------------------------------- */

/* Any may be NULL. They run on the calling thread, during a call, and must not use the context. */
typedef struct {
    void (*message)(void *user, bool is_warning, const char *text);
    void (*progress)(void *user, double share, const char *text);
    bool (*is_cancelled)(void *user); /* asked between epochs, and between batches of lists or scores */
    /* Writes how messages are to spell an option, such as no_seen for "no-seen". By default it is --no-seen.
     */
    void (*spell)(void *user, const char *option, char *out, size_t size);
    void *user;
} mfkit_callbacks;

mfkit_context *mfkit_context_new(void); /* NULL if memory is short */
void mfkit_context_free(mfkit_context *context);

/* Takes "threads", "device" and "max-gpu-memory". Those that are not given go back to their defaults. */
mfkit_status mfkit_context_configure(mfkit_context *context, mfkit_options options);

/* Starts the GPU on another thread, so that it is ready when large inputs have been read. It does nothing
 * without a GPU, with "device=cpu", or among several processes. */
void mfkit_context_warm(mfkit_context *context);

void mfkit_context_set_callbacks(mfkit_context *context, const mfkit_callbacks *callbacks);

/* The message of the last call that failed. It lasts until the next call with this context. */
const char *mfkit_last_error(const mfkit_context *context);

/* Sets that message and returns `status`, so that a front end can report its own failures the same way. */
mfkit_status mfkit_fail(mfkit_context *context, mfkit_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* If mpirun or srun started several processes, joins them, once in a process's life. mfkit_train with this
 * context is then shared among them, and only process 0 gets messages. Freeing the context leaves them. */
mfkit_status mfkit_processes_join(mfkit_context *context);
int mfkit_processes_count(const mfkit_context *context);
int mfkit_processes_self(const mfkit_context *context); /* from 0 */

/* Gives every process the status and message of the first that failed. Each must call it before it ends. */
mfkit_status mfkit_processes_agree(mfkit_context *context, mfkit_status own);

/* Outputs ------------------------------------------------------------------------------------------------ */

/* A file that replaces its old version only when it is committed. Open it before the work, so that a bad path
 * fails early. A model's file is synced to the disk first, and only text may go to a terminal. The path's
 * suffix chooses the format, and one that the kind cannot have is an error. */
typedef enum {
    MFKIT_OUTPUT_TEXT, /* of any format, whatever the suffix */
    MFKIT_OUTPUT_MATRIX,
    MFKIT_OUTPUT_MODEL,
    MFKIT_OUTPUT_ROWS, /* lists or predictions */
    MFKIT_OUTPUT_METRICS,
    MFKIT_OUTPUT_LOG,
    MFKIT_OUTPUT_PAGE,
    MFKIT_OUTPUT_TRIALS
} mfkit_output_kind;

mfkit_status mfkit_output_open(mfkit_context *context, const char *path, mfkit_output_kind kind,
                               mfkit_output **out);

/* An output that goes straight to an open descriptor, which stays the caller's. `name` is for messages. */
mfkit_status mfkit_output_share(mfkit_context *context, int descriptor, const char *name, mfkit_output **out);

/* Commits up to eight as a set, passing over NULL: none replaces its old file until all are complete. */
mfkit_status mfkit_output_commit(mfkit_context *context, mfkit_output *const *outputs, size_t count);
void mfkit_output_free(mfkit_output *output); /* discards what was not committed */

const char *mfkit_output_name(const mfkit_output *output);
const char *mfkit_output_format(const mfkit_output *output); /* by the suffix, such as "csv", or "" */
bool mfkit_output_same(const mfkit_output *a, const mfkit_output *b); /* both would end up in one file */
bool mfkit_output_would_replace(const char *output_path, const char *input_path);
void mfkit_output_abandon_all(void); /* leaves no temporary file; safe in a signal handler */

/* Matrices ----------------------------------------------------------------------------------------------- */

/* Entry i is users[i] and items[i], which are text, with values[i] and times[i]. */
typedef struct {
    size_t count;
    const char *const *users, *const *items;
    const double *values; /* or NULL, if only the pairs are known */
    const int64_t *times; /* microseconds since 1970, UTC; or NULL */
} mfkit_entries;

/* Copies the entries. It takes the options "values" and "duplicates". */
mfkit_status mfkit_matrix_new(mfkit_context *context, const mfkit_entries *entries, mfkit_options options,
                              mfkit_matrix **out);

/* Reads whatever mf-convert reads, with its options. */
mfkit_status mfkit_matrix_read(mfkit_context *context, const char *path, mfkit_options options,
                               mfkit_matrix **out);

/* These load a matrix file, or read whatever mf-convert reads with no options. The values of a test or a
 * validation set that is not a matrix file are then merged and filtered as the training data's were. */
mfkit_status mfkit_seen_read(mfkit_context *context, const char *path, mfkit_matrix **out);
mfkit_status mfkit_test_read(mfkit_context *context, const mfkit_model *model, const char *path,
                             mfkit_matrix **out);
mfkit_status mfkit_valid_read(mfkit_context *context, const mfkit_matrix *train, const char *path,
                              mfkit_matrix **out);

/* These two are for matrix files. A file that is loaded is mapped, so it must not be changed in place. */
mfkit_status mfkit_matrix_load(mfkit_context *context, const char *path, mfkit_matrix **out);
mfkit_status mfkit_matrix_save(mfkit_context *context, const mfkit_matrix *matrix, const char *path);

/* Writes the format that "to=" or else the output's suffix names; by default a matrix file. */
mfkit_status mfkit_matrix_write(mfkit_context *context, const mfkit_matrix *matrix, mfkit_options options,
                                mfkit_output *output);
void mfkit_matrix_free(mfkit_matrix *matrix);

typedef struct {
    int64_t users, items, entries;
} mfkit_shape;

mfkit_shape mfkit_matrix_shape(const mfkit_matrix *matrix);

/* Each of these does what the tool of its name does. Filtering, scaling and grouping change the matrix,
 * unless they fail. A split has a validation part unless `valid` is NULL. */
mfkit_status mfkit_synth(mfkit_context *context, mfkit_options options, mfkit_matrix **out);
mfkit_status mfkit_filter(mfkit_context *context, mfkit_matrix *matrix, mfkit_options options);
mfkit_status mfkit_scale(mfkit_context *context, mfkit_matrix *matrix, mfkit_options options);
mfkit_status mfkit_group(mfkit_context *context, mfkit_matrix *matrix, mfkit_options options);
mfkit_status mfkit_split(mfkit_context *context, const mfkit_matrix *matrix, mfkit_options options,
                         mfkit_matrix **train, mfkit_matrix **test, mfkit_matrix **valid);
mfkit_status mfkit_convert(mfkit_context *context, const char *const *inputs, size_t n_inputs,
                           const char *output, mfkit_options options);

/* mf-split --by new-users. The users of `test` have no entry in `train`, and their others are in `history`.
 */
mfkit_status mfkit_split_new_users(mfkit_context *context, const mfkit_matrix *matrix, mfkit_options options,
                                   mfkit_matrix **train, mfkit_matrix **test, mfkit_matrix **history);

/* Some matrices: those whose entries users have already seen. */
typedef struct {
    mfkit_matrix *const *items;
    size_t count;
} mfkit_matrices;

/* Models ------------------------------------------------------------------------------------------------- */

/* What training may have besides its data. Any may be NULL. */
typedef struct {
    const mfkit_matrix *valid; /* is scored after every epoch, and decides when to stop */
    const mfkit_model *init;   /* the model to start from */
    const mfkit_model *like;   /* a model whose parts and settings to repeat */
    mfkit_output *log;         /* gets a line of JSON for each epoch */
} mfkit_training;

/* `with` may be NULL. The model borrows nothing. Without `data`, it is `init` with the new rows of the
 * options "item-features" and "user-features", which name files or loans. */
mfkit_status mfkit_train(mfkit_context *context, const mfkit_matrix *data, const mfkit_training *with,
                         mfkit_options options, mfkit_model **out);

/* Makes a model with the items of `model`, and with the users of `history` solved against them. */
mfkit_status mfkit_fold_in(mfkit_context *context, const mfkit_model *model, const mfkit_matrix *history,
                           mfkit_model **out);

/* A model that is loaded is a copy, so its file may then be replaced in any way. */
mfkit_status mfkit_model_load(mfkit_context *context, const char *path, mfkit_model **out);
mfkit_status mfkit_model_save(mfkit_context *context, const mfkit_model *model, const char *path);
mfkit_status mfkit_model_write(mfkit_context *context, const mfkit_model *model, mfkit_output *output);
void mfkit_model_free(mfkit_model *model);

/* Reads the titles of a model's items from a table about them, as --labels does. It borrows nothing. */
mfkit_status mfkit_labels_read(mfkit_context *context, const mfkit_model *model, const char *path,
                               mfkit_options options, mfkit_labels **out);
mfkit_text mfkit_label(const mfkit_labels *labels, mfkit_text item); /* empty if the item has none */
void mfkit_labels_free(mfkit_labels *labels);

/* Measuring ---------------------------------------------------------------------------------------------- */

/* The lists and the test set leave out the model's history, and the matrices of `seen` unless that is NULL.
 */
mfkit_status mfkit_evaluate(mfkit_context *context, const mfkit_model *model, const mfkit_matrix *test,
                            const mfkit_matrices *seen, mfkit_options options, mfkit_metrics **out);

/* The same, once `history` has been folded in for the users of the test set, as by mf-eval --history. */
mfkit_status mfkit_evaluate_new_users(mfkit_context *context, const mfkit_model *model,
                                      const mfkit_matrix *history, const mfkit_matrix *test,
                                      const mfkit_matrices *seen, mfkit_options options, mfkit_metrics **out);

/* A figure by its key in mf-eval's JSON, such as "rmse" or "ndcg@10". It is the model's, or that of a
 * baseline such as "popularity" unless `baseline` is NULL. NAN if it was not measured. */
double mfkit_metric(const mfkit_metrics *metrics, const char *name, const char *baseline);

/* 95% intervals over users. They are NAN and NULL for a figure that has none, such as "rmse". */
typedef struct {
    double low, high;                       /* of the model's figure */
    const char *baseline;                   /* the best one at this figure */
    double difference_low, difference_high; /* of the model's figure minus that baseline's */
} mfkit_intervals;

mfkit_intervals mfkit_metric_intervals(const mfkit_metrics *metrics, const char *name);

/* The values that a figure such as "ndcg@10" is the mean of, or NULL, and whose each one is. Both last as
 * long as the metrics. */
const float *mfkit_metric_by_user(const mfkit_metrics *metrics, const char *name, size_t *count);
mfkit_text mfkit_metrics_user(const mfkit_metrics *metrics, size_t index);

/* Writes the table of mf-eval --per-user. */
mfkit_status mfkit_metrics_write_users(mfkit_context *context, const mfkit_metrics *metrics,
                                       mfkit_output *output);

mfkit_status mfkit_metrics_write(mfkit_context *context, const mfkit_metrics *metrics, bool as_json,
                                 mfkit_output *output);
void mfkit_metrics_free(mfkit_metrics *metrics);

/* Checks a matrix, model or checkpoint file, and describes it as mf-info does. Release the text with free. */
mfkit_status mfkit_describe(mfkit_context *context, const char *path, mfkit_options options, char **text);

/* Writes mf-report's page. `data`, `seen` and `labels` may be NULL. */
mfkit_status mfkit_report(mfkit_context *context, const mfkit_model *model, const mfkit_matrix *data,
                          const mfkit_matrices *seen, const mfkit_labels *labels, mfkit_options options,
                          mfkit_output *output);

/* Tuning and cross-validation ---------------------------------------------------------------------------- */

/* A trial trains a model and measures it, and keeps only the figures. This holds those of one call. */
typedef struct mfkit_trials mfkit_trials;

/* These do what mf-tune and mf-cv do, in this process alone, and write files only with the option "folder".
 * Every trial trains with `with`, but writes no log, and its lists leave out its training entries and `seen`.
 * Both may be NULL. */
mfkit_status mfkit_tune(mfkit_context *context, const mfkit_matrix *data, const mfkit_matrix *valid,
                        const mfkit_training *with, const mfkit_matrices *seen, mfkit_options options,
                        mfkit_trials **out);
mfkit_status mfkit_cv(mfkit_context *context, const mfkit_matrix *data, const mfkit_training *with,
                      const mfkit_matrices *seen, mfkit_options options, mfkit_trials **out);

/* The options of mfkit_train for the best point, which last as long as the trials. Unless `index` is NULL, it
 * gets that point's place. After mfkit_cv there is no choice, and this gives NULL. */
mfkit_options mfkit_trials_choice(const mfkit_trials *trials, size_t *index);

/* A trial's name is such as "als_32_0.1" or "fold-1". A figure's key is that of the trial's file, such as
 * "rmse", "settings.lambda" or "baselines.popularity.ndcg@10". They are NULL and NAN if there is none. */
size_t mfkit_trials_count(const mfkit_trials *trials);
const char *mfkit_trial_name(const mfkit_trials *trials, size_t index);
double mfkit_trial_figure(const mfkit_trials *trials, size_t index, const char *key);

/* Writes the table that the tool prints. */
mfkit_status mfkit_trials_write(mfkit_context *context, const mfkit_trials *trials, mfkit_output *output);
void mfkit_trials_free(mfkit_trials *trials);

/* Predicting --------------------------------------------------------------------------------------------- */

/* Scores `count` pairs. Unless it is NULL, cold[i] says whether the user or the item has no training entry.
 */
mfkit_status mfkit_predict(mfkit_context *context, const mfkit_model *model, const char *const *users,
                           const char *const *items, size_t count, float *scores, bool *cold);

/* The same for pairs that may have times, where INT64_MIN stands for none. Their values are not read. Unless
 * it is NULL, spreads[i] gets the rating's standard deviation, as by mf-predict --spread. */
mfkit_status mfkit_predict_entries(mfkit_context *context, const mfkit_model *model,
                                   const mfkit_entries *pairs, float *scores, bool *cold, float *spreads);

/* Scores the pairs in a text or matrix file, and writes mf-predict's CSV. */
mfkit_status mfkit_predict_csv(mfkit_context *context, const mfkit_model *model, const char *path,
                               mfkit_options options, mfkit_output *output);

/* Recommending ------------------------------------------------------------------------------------------- */

/* A list of users or items: a copy of some strings, which are matched exactly, or a file. The call that uses
 * a file finds the model's IDs in it as mf-recommend does, and fails if there are none. */
mfkit_status mfkit_ids_new(mfkit_context *context, const char *const *ids, size_t count, mfkit_ids **out);
mfkit_status mfkit_ids_read(mfkit_context *context, const char *path, mfkit_ids **out);
void mfkit_ids_free(mfkit_ids *ids);

/* Reads entries to fold in, from whatever mf-convert reads. Values are taken as the model's were. */
mfkit_status mfkit_history_read(mfkit_context *context, const mfkit_model *model, const char *path,
                                mfkit_matrix **out);

/* Reads each user's own items to rank, from whatever mf-convert reads. Only the users and items count. */
mfkit_status mfkit_candidates_read(mfkit_context *context, const char *path, mfkit_matrix **out);

/* What lists are made from, as by mf-recommend's flags of these names. Any may be NULL or empty. */
typedef struct {
    const mfkit_ids *allow, *block;
    const mfkit_matrix *history;
    mfkit_matrices seen;
    mfkit_options options; /* of the operation "recommend", or "recommend_csv" */
    const mfkit_matrix *candidates;
    const mfkit_labels *labels; /* for CSV and tables; give a pick's item to mfkit_label */
} mfkit_query;

typedef enum {
    MFKIT_FROM_MODEL,
    MFKIT_FROM_HISTORY,
    MFKIT_FROM_POPULAR,
    MFKIT_FROM_SIMILAR,
    MFKIT_FROM_FEATURES
} mfkit_source;

typedef struct {
    mfkit_text item; /* points into the model */
    double score;    /* for a popular item, its count */
    mfkit_source source;
    mfkit_text because; /* with the option "explain", the history's item that did most; or empty */
} mfkit_pick;

/* One user's best items, the best first: up to `n` of them, and *count says how many. `query` may be NULL.
 * The first call prepares the model for all later ones, which then use only the calling thread. */
mfkit_status mfkit_recommend(mfkit_context *context, const mfkit_model *model, const char *user,
                             const mfkit_query *query, size_t n, mfkit_pick *picks, size_t *count);

/* Receives one list, which lasts until it returns. False cancels the call. */
typedef bool mfkit_list_callback(void *data, mfkit_text user, const mfkit_pick *picks, size_t count);

/* These two make the lists of some users in order, or of all if `users` is NULL. For many users, that is
 * faster than one call for each. */
mfkit_status mfkit_recommend_each(mfkit_context *context, const mfkit_model *model, const mfkit_ids *users,
                                  const mfkit_query *query, mfkit_list_callback *callback, void *data);
mfkit_status mfkit_recommend_csv(mfkit_context *context, const mfkit_model *model, const mfkit_ids *users,
                                 const mfkit_query *query, mfkit_output *output);

/* The same for the users whose IDs arrive on stdin, each answered at once, as by mf-recommend --users -. */
mfkit_status mfkit_recommend_lines(mfkit_context *context, const mfkit_model *model, const mfkit_query *query,
                                   mfkit_output *output);

/* Data in memory ----------------------------------------------------------------------------------------- */

struct ArrowArrayStream; /* of Apache Arrow's C stream interface */

/* A column in Arrow's layout. */
typedef struct {
    const char *name;
    const char *format;     /* as Arrow spells it: "l" is int64_t, "f" is float and "U" is text */
    const void *values;     /* the cells, or the bytes of text */
    const int64_t *offsets; /* where each cell of text starts, and where the last ends; otherwise NULL */
    const uint8_t *valid;   /* a bit for each cell, which is 0 for a null; or NULL */
} mfkit_column;

/* A vector, or a matrix row by row. */
typedef struct {
    const char *type;     /* as NumPy spells it, such as "<f4" */
    size_t rows, columns; /* a vector has 0 columns */
    const void *values;
} mfkit_array;

typedef enum {
    MFKIT_DATA_STREAM,  /* a table, read as Parquet is: `stream`, which stays the caller's to release */
    MFKIT_DATA_COLUMNS, /* the same from `columns`, `n_columns` and `n_rows` */
    MFKIT_DATA_DENSE,   /* `values`, read as a .npy file is */
    MFKIT_DATA_CSR,     /* SciPy's layouts, read as a .npz file is: the shape and the three arrays */
    MFKIT_DATA_CSC,
    MFKIT_DATA_COO
} mfkit_data_kind;

typedef struct {
    mfkit_data_kind kind;
    struct ArrowArrayStream *stream;
    const mfkit_column *columns;
    size_t n_rows, n_columns;
    mfkit_array values, major, minor;    /* `major` is the offsets, or the rows of COO */
    const mfkit_ids *users, *items;      /* labels for a matrix's rows and columns, or NULL */
    bool users_are_text, items_are_text; /* even if those labels are all numbers */
} mfkit_data;

/* Has the functions that read a matrix or a table take `data` when they are given `name` as their path. The
 * data must last until another loan takes that name, until NULL ends all loans, or until the context is
 * freed. */
mfkit_status mfkit_context_lend(mfkit_context *context, const char *name, const mfkit_data *data);

/* A result in columns. IDs have the type of the column that they were lent in. Those from a file are int64_t
 * if all of their axis are plain whole numbers, and otherwise text. */
typedef struct mfkit_table mfkit_table;

/* The lists of mfkit_recommend_each, with the columns of mf-recommend. */
mfkit_status mfkit_recommend_table(mfkit_context *context, const mfkit_model *model, const mfkit_ids *users,
                                   const mfkit_query *query, mfkit_table **out);

/* A matrix's entries, and the IDs of the rows of one axis. */
mfkit_status mfkit_matrix_table(mfkit_context *context, const mfkit_matrix *matrix, mfkit_table **out);
mfkit_status mfkit_matrix_ids(mfkit_context *context, const mfkit_matrix *matrix, bool items,
                              mfkit_table **out);
mfkit_status mfkit_model_ids(mfkit_context *context, const mfkit_model *model, bool items, mfkit_table **out);

size_t mfkit_table_rows(const mfkit_table *table);
bool mfkit_table_column(const mfkit_table *table, size_t index, mfkit_column *out); /* false after the last */

/* Shares the columns without a copy. They last until the reader releases them, even if the table is freed
 * first. False if memory is short. */
bool mfkit_table_stream(mfkit_table *table, struct ArrowArrayStream *out);
void mfkit_table_free(mfkit_table *table);

/* A view of one of a model's arrays, by its name in the model's file, such as "item_factors". False if there
 * is none. */
bool mfkit_model_array(const mfkit_model *model, const char *name, mfkit_array *out);

/* The keys of a model's file, such as "rank" and "setting.lambda", as JSON. Release the text with free. */
mfkit_status mfkit_model_metadata(mfkit_context *context, const mfkit_model *model, char **json);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
