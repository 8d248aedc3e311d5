/* The settings of a training run. */
#ifndef MF_PIPELINE_TRAIN_SETTINGS_H
#define MF_PIPELINE_TRAIN_SETTINGS_H

#include "pipeline/switching.h"

typedef enum { MF_ALGORITHM_AUTO, MF_ALGORITHM_SGD } mf_algorithm_choice;

extern const char *const mf_algorithm_names[]; /* in the enum's order, then NULL */
extern const char *const mf_precision_names[];
extern const char *const mf_rounding_names[];

enum { MF_UNSET = -1, MF_DEFAULT_RANK = 64 };

/* A negative field was not given. */
typedef struct {
    int algorithm; /* mf_algorithm_choice */
    int32_t rank;
    int32_t epochs; /* stays unset when validation is to choose */
    double lr, decay, lambda;
    int precision, rounding; /* mf_precision, mf_rounding */
    mf_switch_rule switching;
    int64_t seed;
} mf_train_settings;

mf_train_settings mf_train_settings_unset(void);

/* Refuses, as a usage error, a setting that the algorithm would ignore. Passes while it is auto. */
MF_MUST_USE mf_status mf_train_settings_check(const mf_train_settings *s, mf_error *err);

/* Writes the settings that are set into the model. */
void mf_train_settings_record(const mf_train_settings *s, mf_model *model);

#endif
