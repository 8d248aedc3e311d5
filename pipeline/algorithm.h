/* An algorithm, as the training loop sees it: its defaults, a start, and one step for each epoch. */
#ifndef MF_PIPELINE_ALGORITHM_H
#define MF_PIPELINE_ALGORITHM_H

#include "formats/train_log.h"
#include "kernels/compute.h"
#include "pipeline/train_settings.h"

/* Everything named here outlives the algorithm's state. */
typedef struct {
    mf_model *model; /* with its counts, mean, scale and range */
    const mf_matrix *ratings;
    mf_pairs valid; /* what `score` scores; may be empty */
    const mf_train_settings *settings;
    const mf_compute *compute;
} mf_fit;

typedef struct {
    /* Roughly the seconds that one core would take, which decides the device. Defaults are not yet filled in.
     */
    double (*core_seconds)(const mf_matrix *ratings, const mf_train_settings *s);
    /* Fills in the settings that it takes and that were not given, but for epochs that validation may choose.
     */
    void (*set_defaults)(mf_train_settings *s, const mf_model *model, bool on_gpu);

    size_t state_size; /* the loop hands over a zeroed state, and calls `end` even when `begin` failed */
    mf_status (*begin)(void *state, const mf_fit *fit, mf_error *err);
    mf_status (*step)(void *state, mf_epoch_record *record, mf_error *err); /* runs epoch record->epoch */
    mf_status (*score)(void *state, float *scores, mf_error *err);          /* in the input's units */
    mf_status (*keep)(void *state, mf_error *err);                          /* remembers the present model */
    mf_status (*finish)(void *state,
                        mf_error *err); /* leaves the kept model, finite and in the input's units */
    void (*end)(void *state);
} mf_algorithm;

extern const mf_algorithm mf_sgd_algorithm;

const mf_algorithm *mf_algorithm_of(const mf_train_settings *s); /* not for MF_ALGORITHM_AUTO */

#endif
