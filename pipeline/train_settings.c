#include "pipeline/train_settings.h"

#include <stdio.h>

const char *const mf_algorithm_names[] = {"auto", "sgd", NULL};
const char *const mf_precision_names[] = {"fp16", "mixed", "fp32", NULL};
const char *const mf_rounding_names[] = {"stochastic", "nearest", NULL};

static const mf_switch_rule PUBLISHED_RULE = {.interval = 2, .sample_share = 0.05, .threshold = 20};

mf_train_settings mf_train_settings_unset(void)
{
    return (mf_train_settings){.rank = MF_DEFAULT_RANK,
                               .epochs = MF_UNSET,
                               .lr = MF_UNSET,
                               .decay = MF_UNSET,
                               .lambda = MF_UNSET,
                               .precision = MF_UNSET,
                               .rounding = MF_UNSET,
                               .switching = {MF_UNSET, MF_UNSET, MF_UNSET},
                               .seed = 1};
}

mf_status mf_train_settings_check(const mf_train_settings *s, mf_error *err)
{
    const mf_switch_rule *rule = &s->switching;
    if (s->rounding >= 0 && s->precision != MF_FP16 && s->precision != MF_MIXED)
        return mf_fail(err, MF_EUSAGE, "--rounding needs --precision fp16 or mixed");
    if ((rule->interval >= 0 || rule->sample_share >= 0 || rule->threshold >= 0) && s->precision != MF_MIXED)
        return mf_fail(err, MF_EUSAGE,
                       "--switch-interval, --switch-sample and --switch-threshold need --precision mixed");
    return MF_OK;
}

/* Two significant digits, so that the value which the summary prints repeats the run. */
static double tidy(double x)
{
    double unit = pow(10, 1 - floor(log10(x)));
    return round(x * unit) / unit;
}

/* The square root of rows over entries, for the rows that have any. */
static double sparseness(const mf_model_side *side)
{
    double rows = 0, entries = 0;
    for (int32_t row = 0; row < side->ids.count; row++) {
        rows += side->counts[row] > 0;
        entries += (double)side->counts[row];
    }
    return sqrt(rows / entries);
}

/* Lambda removes the directions whose singular value, in the count-weighted matrix, lies below it. Pure noise
 * of variance 1 reaches the sum of the two sides' sparseness, so lambda is a share of that. On very sparse
 * data it would remove the signal too; there it is capped, and stopping early does the rest. */
static double default_lambda(const mf_model *model)
{
    return tidy(fmin(0.05, 0.3 * (sparseness(&model->users) + sparseness(&model->items))));
}

/* Fitting a value z deviations from the mean takes |p|^2 + |q|^2 of 2z, and a step overshoots once lr times
 * that nears 2. So far outliers call for a smaller step. */
static double default_lr(const mf_model *model)
{
    double farthest = fmax(model->max - model->mean, model->mean - model->min) / model->scale;
    return tidy(0.05 / fmax(1, farthest / 5));
}

void mf_train_settings_complete(mf_train_settings *s, const mf_model *model, bool on_gpu)
{
    if (s->algorithm == MF_ALGORITHM_AUTO) s->algorithm = MF_ALGORITHM_SGD;
    if (s->lambda < 0) s->lambda = default_lambda(model);
    if (s->lr < 0) s->lr = default_lr(model);
    if (s->decay < 0) s->decay = 0.1;
    if (s->precision < 0) s->precision = on_gpu ? MF_FP16 : MF_FP32;
    if (s->rounding < 0) s->rounding = MF_ROUND_STOCHASTIC;
    if (s->switching.interval < 0) s->switching.interval = PUBLISHED_RULE.interval;
    if (s->switching.sample_share < 0) s->switching.sample_share = PUBLISHED_RULE.sample_share;
    if (s->switching.threshold < 0) s->switching.threshold = PUBLISHED_RULE.threshold;
}

void mf_train_settings_record(const mf_train_settings *s, mf_model *model)
{
    snprintf(model->algorithm, sizeof model->algorithm, "%s", mf_algorithm_names[s->algorithm]);
    mf_model_add_setting(model, "epochs", "%d", s->epochs);
    mf_model_add_setting(model, "lr", "%.15g", s->lr);
    mf_model_add_setting(model, "decay", "%.15g", s->decay);
    mf_model_add_setting(model, "lambda", "%.15g", s->lambda);
    mf_model_add_setting(model, "seed", "%lld", (long long)s->seed);
    mf_model_add_setting(model, "precision", "%s", mf_precision_names[s->precision]);
    if (s->precision != MF_FP32)
        mf_model_add_setting(model, "rounding", "%s", mf_rounding_names[s->rounding]);
    if (s->precision != MF_MIXED) return;
    mf_model_add_setting(model, "switch_interval", "%d", s->switching.interval);
    mf_model_add_setting(model, "switch_sample", "%.15g", s->switching.sample_share);
    mf_model_add_setting(model, "switch_threshold", "%.15g", s->switching.threshold);
}
