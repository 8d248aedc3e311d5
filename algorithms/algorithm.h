/* An algorithm is one descriptor: its name, what it can do, its options, and one step for each epoch of the
 * training loop. Nothing outside its folder tests its name. docs/architecture.md says how to add one. */
#ifndef MF_ALGORITHMS_ALGORITHM_H
#define MF_ALGORITHMS_ALGORITHM_H

#include "base/features.h"
#include "base/notes.h"
#include "base/options.h"
#include "cluster/partition.h"
#include "formats/container/snapshot.h"
#include "formats/results/train_log.h"
#include "kernels/compute.h"

typedef struct mf_algorithm mf_algorithm;

typedef enum { MF_UPDATE_BOTH, MF_UPDATE_USERS, MF_UPDATE_ITEMS } mf_update;

/* What the settings of every algorithm start with. A field that is not set is as base/options.h says. */
typedef struct {
    const mf_algorithm *algorithm;
    const mf_algorithm *method; /* whose functions run: the same, unless `continue_from` names another */
    int32_t rank;
    int32_t epochs; /* stays unset when validation is to choose */
    int precision;  /* mf_precision */
    mf_update update;
    int64_t seed;
    int loss;        /* mf_loss, for an algorithm that has a choice */
    bool may_settle; /* the epochs are only the most: a step may end the run, by its record's has_settled */
} mf_settings;

static inline mf_loss mf_loss_of(const mf_settings *s)
{
    return s->loss < 0 ? MF_LOSS_SQUARED : (mf_loss)s->loss;
}

static inline bool mf_updates(const mf_settings *s, mf_side side)
{
    return s->update != (side == MF_USER_SIDE ? MF_UPDATE_ITEMS : MF_UPDATE_USERS);
}

/* The rows that every algorithm's options have, each with what is particular to it. */
#define MF_OPTION_RANK(...) MF_OPTION_RANK_UP_TO(MF_MAX_RANK, __VA_ARGS__)
#define MF_OPTION_RANK_UP_TO(highest, ...)                                                                   \
    {                                                                                                        \
        "rank", MF_OPT_INT, offsetof(mf_settings, rank), "factors for each user and item",                   \
            .letter = 'k', .low = 1, .high = highest, __VA_ARGS__                                            \
    }
#define MF_OPTION_EPOCHS(...)                                                                                \
    {                                                                                                        \
        "epochs", MF_OPT_INT, offsetof(mf_settings, epochs), "run exactly N", .low = 1, .high = 1e6,         \
                                                                              __VA_ARGS__                    \
    }
#define MF_OPTION_PRECISION(...)                                                                             \
    {                                                                                                        \
        "precision", MF_OPT_CHOICE, offsetof(mf_settings, precision), "how factors are held", __VA_ARGS__    \
    }

/* Everything named here outlives the algorithm's state. */
typedef struct {
    mf_factor_model *model;   /* with its counts, mean, scale and range */
    const mf_matrix *ratings; /* on the model's axes; in a cluster, a partition */
    mf_pairs valid;           /* what `score` scores; may be empty */
    /* The algorithm's own struct. `begin` may fill in defaults that take a pass over the data. */
    mf_settings *settings;
    mf_compute *compute;
    const mf_factor_model *init; /* the model to start from, or NULL */
    bool init_outlives;          /* the model, which may therefore borrow its arrays */
    bool has_valid;
    mf_split_kind holdout;  /* how one is to be cut, which may be auto */
    bool repeats;           /* lists may hold what a user already has */
    mf_cluster *cluster;    /* or NULL */
    int64_t n_entries;      /* of all the partitions */
    const mf_matrix *given; /* the data on its own axes, which a fixed side replaces */
    const mf_notes *notes;  /* for progress and cancelling within a long epoch */
    /* The users' and then the items', with a row for each row of `model`, in every process; or NULL. What a
     * table has beyond those rows joins the model after training, by pipeline/features/. */
    const mf_features *features[2];
} mf_fit;

/* Whether every cell has an entry, in all the partitions together. */
static inline bool mf_fit_is_complete(const mf_fit *fit)
{
    return fit->n_entries == (int64_t)fit->ratings->users.count * fit->ratings->items.count;
}

/* How a run of the training loop went. */
typedef struct {
    int32_t epochs_run, epoch_kept;
    double seconds;                /* of the epochs alone */
    double valid_rmse, valid_ndcg; /* of the kept epoch, or NAN */
    double loss, relative_error;   /* likewise */
    bool has_settled;
    int32_t left_fp16; /* after this epoch, or 0 */
    int32_t n_widened; /* groups, in mixed precision */
} mf_outcome;

struct mf_algorithm {
    const char *name;
    const char *summary; /* a few words, for the help */
    /* Only ratings are standardised: for the others the mean is 0 and the scale 1. */
    mf_score_kind score_kind;
    bool is_default; /* auto takes it for new data that wants this kind of score */
    bool stands_in;  /* auto takes it where the default, or such a model's own algorithm, cannot do the job */
    bool weighs_likes; /* a like comes with 1 plus its rating's excess as its value, and not with 1 */
    bool keeps_order;  /* it has no use for groups, and its users expect the rows in the input's order */
    bool uses_times;   /* otherwise its entries may come without them */

    const mf_option *options; /* in the order that a model records them */
    size_t settings_size;
    /* Optional: refuses options that do not go together. Only those that were given are set. */
    mf_status (*check)(const mf_settings *s, mf_error *err);
    /* Optional: false for a model of this algorithm that lacks what it needs to go on in that way. */
    bool (*can_continue)(const mf_factor_model *init, mf_update update);
    /* Optional: suits the settings, and perhaps the method, to the model that the run starts from. */
    void (*continue_from)(mf_settings *s, const mf_factor_model *init);
    int32_t (*default_rank)(const mf_matrix *data); /* if the table has a rank, but no default for it */
    /* Fills in the defaults that the table does not give, but for epochs that validation may choose. */
    void (*set_defaults)(const mf_fit *fit);
    int32_t unvalidated_epochs; /* the default without --valid; 0 lets a hold-out choose */

    /* These three come before set_defaults. A rough count of one core's seconds decides the device. */
    double (*core_seconds)(const mf_matrix *ratings, const mf_settings *s);
    mf_row_cost (*row_cost)(const mf_settings *s); /* NULL if it runs in one process only */
    bool (*needs_groups)(const mf_settings *s);    /* optional */

    bool loads_libraries; /* on a GPU, it loads cuBLAS and cuSOLVER, which weighs against that device */

    size_t state_size; /* the loop hands over a zeroed state, and calls `end` even when `begin` failed */
    mf_status (*begin)(void *state, const mf_fit *fit, mf_error *err);
    mf_status (*step)(void *state, mf_epoch_record *record, mf_error *err); /* runs epoch record->epoch */
    /* Optional, and not timed: after each step, records the training loss if it is wanted, and whether that
     * has settled. Without --epochs or --valid, such an algorithm runs until it has. */
    mf_status (*watch)(void *state, mf_epoch_record *record, bool wants_loss, mf_error *err);
    /* Scores in the input's units. Preferences are judged by ranking instead: `show` leaves the present
     * factors in the model. */
    mf_status (*score)(void *state, float *scores, mf_error *err);
    mf_status (*show)(void *state, mf_error *err);
    /* Remembers the present model. A method whose one epoch leaves the result needs none of these four. */
    mf_status (*keep)(void *state, mf_error *err);
    /* Between epochs, saves all that later ones depend on; or restores it, after `begin`. `has_kept` says
     * whether `keep` has been called. */
    mf_status (*transfer)(void *state, mf_snapshot *s, bool has_kept, mf_error *err);
    /* Leaves the kept model, finite and in the input's units. */
    mf_status (*finish)(void *state, mf_error *err);
    void (*end)(void *state);

    /* Optional: its own lines of the summary. */
    void (*summarise)(const mf_fit *fit, const mf_outcome *outcome, const mf_notes *notes);
};

#endif
