#include "pipeline/train_settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

const char *const mf_algorithm_names[] = {"auto", "sgd", "als", "bayes", "ials", NULL};
const char *const mf_precision_names[] = {"fp16", "mixed", "fp32", NULL};
const char *const mf_rounding_names[] = {"stochastic", "nearest", NULL};
const char *const mf_solver_names[] = {"cg", "exact", NULL};
const char *const mf_weighting_names[] = {"none", "log", "bm25", NULL};
const char *const mf_update_names[] = {"both", "users", "items", NULL};

static const char *const flag_names[] = {"no", "yes", NULL};

enum {
    SGD = 1 << MF_ALGORITHM_SGD,
    ALS = 1 << MF_ALGORITHM_ALS,
    BAYES = 1 << MF_ALGORITHM_BAYES,
    IALS = 1 << MF_ALGORITHM_IALS,
    ROW_SOLVER = ALS | BAYES | IALS,
    EVERY = SGD | ROW_SOLVER
};

/* A setting that may be left unset: an int32_t, a choice among `names`, a double, or a bool. */
typedef struct {
    const char *flag;
    size_t field;
    unsigned algorithms; /* those that take it */
    bool is_real, is_bool;
    bool in_objective; /* it says what is fitted, and not how */
    const char *const *names;
} setting;

#define FIELD(name) offsetof(mf_train_settings, name)

static const setting settings[] = {
    {"epochs", FIELD(epochs), EVERY, .is_real = false},
    {"lr", FIELD(lr), SGD, .is_real = true},
    {"decay", FIELD(decay), SGD, .is_real = true},
    {"lambda", FIELD(lambda), SGD | ALS | IALS, .is_real = true, .in_objective = true},
    {"alpha", FIELD(alpha), IALS, .is_real = true, .in_objective = true},
    {"nu", FIELD(nu), IALS, .is_real = true, .in_objective = true},
    {"weight", FIELD(weight), IALS, .names = mf_weighting_names, .in_objective = true},
    {"no-biases", FIELD(no_biases), ALS | BAYES, .is_bool = true, .names = flag_names, .in_objective = true},
    {"solver", FIELD(solver), ROW_SOLVER, .names = mf_solver_names},
    {"cg-steps", FIELD(cg_steps), ROW_SOLVER, .is_real = false},
    {"precision", FIELD(precision), EVERY, .names = mf_precision_names},
    {"rounding", FIELD(rounding), SGD, .names = mf_rounding_names},
    {"switch-interval", FIELD(switching.interval), SGD, .is_real = false},
    {"switch-sample", FIELD(switching.sample_share), SGD, .is_real = true},
    {"switch-threshold", FIELD(switching.threshold), SGD, .is_real = true},
};

static double value_of(const mf_train_settings *s, const setting *row)
{
    const void *field = (const char *)s + row->field;
    if (row->is_bool) return *(const bool *)field ? 1 : MF_UNSET;
    return row->is_real ? *(const double *)field : *(const int32_t *)field;
}

static void set_value(mf_train_settings *s, const setting *row, double value)
{
    void *field = (char *)s + row->field;
    if (row->is_bool)
        *(bool *)field = value > 0;
    else if (row->is_real)
        *(double *)field = value;
    else
        *(int32_t *)field = (int32_t)value;
}

mf_train_settings mf_train_settings_unset(void)
{
    mf_train_settings s = {.rank = MF_UNSET, .seed = 1};
    for (const setting *row = settings; row < settings + MF_COUNT(settings); row++)
        set_value(&s, row, MF_UNSET);
    return s;
}

static mf_status check_sgd(const mf_train_settings *s, mf_error *err)
{
    const mf_switch_rule *rule = &s->switching;
    if (s->update != MF_UPDATE_BOTH &&
        (s->lr >= 0 || s->decay >= 0 || s->rounding >= 0 || s->precision == MF_MIXED))
        return mf_fail(
            err, MF_EUSAGE,
            "with --update %s, sgd solves those rows exactly; leave out --lr, --decay, --rounding and "
            "--precision mixed",
            mf_update_names[s->update]);
    if (s->rounding >= 0 && s->precision != MF_FP16 && s->precision != MF_MIXED)
        return mf_fail(err, MF_EUSAGE, "--rounding needs --precision fp16 or mixed");
    if ((rule->interval >= 0 || rule->sample_share >= 0 || rule->threshold >= 0) && s->precision != MF_MIXED)
        return mf_fail(err, MF_EUSAGE,
                       "--switch-interval, --switch-sample and --switch-threshold need --precision mixed");
    return MF_OK;
}

/* `takers` are the algorithms that the flag is for. */
static mf_status refuse(const char *flag, unsigned takers, const mf_train_settings *s, const char *chosen_for,
                        mf_error *err)
{
    char names[64] = "";
    for (int a = 0; mf_algorithm_names[a]; a++)
        if (takers >> a & 1)
            snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", *names ? " or " : "",
                     mf_algorithm_names[a]);
    return mf_fail(err, MF_EUSAGE, "--%s means nothing to --algo %s%s%s; leave it out, or use --algo %s",
                   flag, mf_algorithm_names[s->algorithm], chosen_for ? ", which auto chose for " : "",
                   chosen_for ? chosen_for : "", names);
}

mf_status mf_train_settings_check(const mf_train_settings *s, const char *chosen_for, mf_error *err)
{
    if (s->cg_steps >= 0 && s->solver >= 0 && s->solver != MF_SOLVER_CG)
        return mf_fail(err, MF_EUSAGE, "--cg-steps needs --solver cg");
    if (s->algorithm == MF_ALGORITHM_AUTO) return MF_OK;
    if (s->precision == MF_MIXED && s->algorithm != MF_ALGORITHM_SGD)
        return refuse("precision mixed", SGD, s, chosen_for, err);
    for (const setting *row = settings; row < settings + MF_COUNT(settings); row++)
        if (value_of(s, row) >= 0 && !(row->algorithms >> s->algorithm & 1))
            return refuse(row->flag, row->algorithms, s, chosen_for, err);
    return s->algorithm == MF_ALGORITHM_SGD ? check_sgd(s, err) : MF_OK;
}

int mf_choice_of(const char *const *names, const char *name)
{
    for (int i = 0; name && names[i]; i++)
        if (strcmp(names[i], name) == 0) return i;
    return MF_UNSET;
}

void mf_train_settings_inherit(mf_train_settings *s, const mf_model *model)
{
    if (mf_choice_of(mf_algorithm_names, model->algorithm) != s->algorithm) return;
    for (const setting *row = settings; row < settings + MF_COUNT(settings); row++) {
        const char *text = mf_model_setting(model, row->flag);
        if (!text || !row->in_objective || !(row->algorithms >> s->algorithm & 1) || value_of(s, row) >= 0)
            continue;
        double value = row->names ? mf_choice_of(row->names, text) : strtod(text, NULL);
        if (value >= 0 && value <= INT32_MAX) set_value(s, row, value);
    }
}

void mf_train_settings_record(const mf_train_settings *s, mf_model *model)
{
    snprintf(model->algorithm, sizeof model->algorithm, "%s", mf_algorithm_names[s->algorithm]);
    for (const setting *row = settings; row < settings + MF_COUNT(settings); row++) {
        double value = value_of(s, row);
        if (value < 0 || !(row->algorithms >> s->algorithm & 1)) continue;
        if (row->names)
            mf_model_add_setting(model, row->flag, "%s", row->names[(int)value]);
        else
            mf_model_add_setting(model, row->flag, "%.15g", value);
    }
    if (s->update != MF_UPDATE_BOTH) mf_model_add_setting(model, "update", "%s", mf_update_names[s->update]);
    mf_model_add_setting(model, "seed", "%lld", (long long)s->seed);
}
