/* Decides which parts a model gets, and with which algorithms and settings. */
#ifndef MF_PIPELINE_TRAIN_PLAN_H
#define MF_PIPELINE_TRAIN_PLAN_H

#include "algorithms/algorithm.h"
#include "base/model.h"
#include "pipeline/operation.h"
#include "pipeline/train/checkpoint.h"

typedef enum { MF_TASK_RATINGS, MF_TASK_LISTS, MF_TASK_BOTH, MF_TASK_COMPONENTS } mf_task;

/* The options that belong to no algorithm. */
typedef struct {
    int algorithm; /* the place among mf_algorithm_choice's */
    int task;      /* mf_task, or unset */
    double relevant;
    int holdout; /* mf_split_kind, or unset */
    bool repeats;
    mf_update update;
    bool trusts_values;
    bool skips_unknown;
    bool unscaled;
    int64_t seed;
    const char *holdout_like, *ungrouped, *components;
    const char *features[2]; /* the users' and the items' */
    mf_checkpoint_options checkpoint;
} mf_train_options;

extern const mf_operation mf_train_operation;

typedef struct {
    mf_settings *settings;
    const mf_factor_model *init; /* the part to start from, or NULL */
    bool init_outlives;          /* the model that is trained */
    const char *chosen_for;      /* what auto chose the algorithm for, or NULL */
    int32_t full_epochs;         /* the earlier model's, if this run is to take only a share of them; or 0 */
    bool learns_likes;           /* it is trained on the likes among ratings, and not on their values */
    bool repeats;                /* its lists may hold what a user already has */
    mf_split_kind holdout;       /* how one would be cut, which may be auto */
    bool trusts_values;          /* as in the options */
    mf_link link;                /* that it gets if the ratings have just two values */
    double relevant;             /* the lowest rating that is a like; NAN for the mean */
} mf_part_plan;

typedef struct {
    mf_train_options options;
    bool seeks_components; /* auto chose the algorithm for that, and so may scale the data */
    int n_parts;
    mf_part_plan parts[MF_MAX_PARTS];
    mf_pool pool;
} mf_train_plan;

/* `data` has any layout. `init` is a model to start from, and `like` one whose parts and settings to repeat;
 * either may be NULL. The plan borrows them, and the options. A run that is spread has several processes. */
MF_MUST_USE mf_status mf_plan_training(mf_train_plan *out, const mf_matrix *data, const mf_model *init,
                                       const mf_model *like, mf_options given, bool is_spread, mf_error *err);

#endif
