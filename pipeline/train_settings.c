#include "pipeline/train_settings.h"

#include <stdio.h>

const char *const mf_algorithm_names[] = {"auto", "sgd", NULL};
const char *const mf_precision_names[] = {"fp16", "mixed", "fp32", NULL};
const char *const mf_rounding_names[] = {"stochastic", "nearest", NULL};

enum { SGD = 1 << MF_ALGORITHM_SGD, EVERY = SGD };

/* A setting that may be left unset: an int32_t, a choice among `names`, or a double. */
typedef struct {
    const char *flag;
    size_t field;
    unsigned algorithms; /* those that take it */
    bool is_real;
    const char *const *names;
} setting;

#define FIELD(name) offsetof(mf_train_settings, name)

static const setting settings[] = {
    {"epochs", FIELD(epochs), EVERY, .is_real = false},
    {"lr", FIELD(lr), SGD, .is_real = true},
    {"decay", FIELD(decay), SGD, .is_real = true},
    {"lambda", FIELD(lambda), SGD, .is_real = true},
    {"precision", FIELD(precision), EVERY, .names = mf_precision_names},
    {"rounding", FIELD(rounding), SGD, .names = mf_rounding_names},
    {"switch-interval", FIELD(switching.interval), SGD, .is_real = false},
    {"switch-sample", FIELD(switching.sample_share), SGD, .is_real = true},
    {"switch-threshold", FIELD(switching.threshold), SGD, .is_real = true},
};

static double value_of(const mf_train_settings *s, const setting *row)
{
    const void *field = (const char *)s + row->field;
    return row->is_real ? *(const double *)field : *(const int32_t *)field;
}

mf_train_settings mf_train_settings_unset(void)
{
    mf_train_settings s = {.rank = MF_DEFAULT_RANK, .seed = 1};
    for (const setting *row = settings; row < settings + MF_COUNT(settings); row++) {
        void *field = (char *)&s + row->field;
        if (row->is_real)
            *(double *)field = MF_UNSET;
        else
            *(int32_t *)field = MF_UNSET;
    }
    return s;
}

static mf_status check_sgd(const mf_train_settings *s, mf_error *err)
{
    const mf_switch_rule *rule = &s->switching;
    if (s->rounding >= 0 && s->precision != MF_FP16 && s->precision != MF_MIXED)
        return mf_fail(err, MF_EUSAGE, "--rounding needs --precision fp16 or mixed");
    if ((rule->interval >= 0 || rule->sample_share >= 0 || rule->threshold >= 0) && s->precision != MF_MIXED)
        return mf_fail(err, MF_EUSAGE,
                       "--switch-interval, --switch-sample and --switch-threshold need --precision mixed");
    return MF_OK;
}

mf_status mf_train_settings_check(const mf_train_settings *s, mf_error *err)
{
    if (s->algorithm == MF_ALGORITHM_AUTO) return MF_OK;
    for (const setting *row = settings; row < settings + MF_COUNT(settings); row++)
        if (value_of(s, row) >= 0 && !(row->algorithms >> s->algorithm & 1))
            return mf_fail(err, MF_EUSAGE,
                           "--%s means nothing to --algo %s; leave it out, or name another algorithm",
                           row->flag, mf_algorithm_names[s->algorithm]);
    return s->algorithm == MF_ALGORITHM_SGD ? check_sgd(s, err) : MF_OK;
}

void mf_train_settings_record(const mf_train_settings *s, mf_model *model)
{
    snprintf(model->algorithm, sizeof model->algorithm, "%s", mf_algorithm_names[s->algorithm]);
    for (const setting *row = settings; row < settings + MF_COUNT(settings); row++) {
        double value = value_of(s, row);
        if (value >= 0 && row->names) mf_model_add_setting(model, row->flag, "%s", row->names[(int)value]);
        if (value >= 0 && !row->names) mf_model_add_setting(model, row->flag, "%.15g", value);
    }
    mf_model_add_setting(model, "seed", "%lld", (long long)s->seed);
}
