/* The rules that choose SGD's settings from the data. */
#ifndef MF_PIPELINE_SGD_DEFAULTS_H
#define MF_PIPELINE_SGD_DEFAULTS_H

#include "pipeline/train_settings.h"

void mf_sgd_set_defaults(mf_train_settings *s, const mf_model *model, bool on_gpu);

#endif
