#include "pipeline/algorithm.h"

const mf_algorithm *mf_algorithm_of(const mf_train_settings *s)
{
    static const mf_algorithm *const algorithms[] = {[MF_ALGORITHM_SGD] = &mf_sgd_algorithm};
    return algorithms[s->algorithm];
}
