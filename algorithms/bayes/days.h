/* A bias for each day on which a user rated: people's standards differ from one sitting to the next. The
 * biases are normal around 0, with a variance that the chain draws too. They are in standardised units here.
 */
#ifndef MF_ALGORITHMS_BAYES_DAYS_H
#define MF_ALGORITHMS_BAYES_DAYS_H

#include "algorithms/common/alternating.h"

/* Every process holds the days of all users. */
typedef struct {
    int32_t count;        /* 0 if the entries have no times */
    mf_sparse_rows table; /* users x days; its values are `kept` */
    int32_t *of_entries;  /* for each entry of this process, its day's place in the table */
    int32_t *sizes;       /* [count] the entries of each day */
    float *errors;        /* [count] the sums of their errors */
    float *biases, *kept; /* [count] the present draw, and the mean of those that were kept */
    /* A chain works on the device's arrays. The host's have what mf_days_fetch last brought. */
    mf_day_arrays device;
    const mf_backend *backend;
    mf_blocks *session;
    double variance, kept_variance;
    mf_pool pool;
} mf_days;

/* Numbers the days, on the host. The caller ends them even if this fails. */
MF_MUST_USE mf_status mf_days_find(mf_days *out, const mf_fit *fit, mf_error *err);

/* Gives the days that were found their four arrays on the device, for a chain. Call it once the solver has
 * taken its memory, since they can do with the host's. */
MF_MUST_USE mf_status mf_days_begin(mf_days *out, const mf_fit *fit, mf_error *err);
void mf_days_end(mf_days *days);

/* Draws the variance and the biases. The device has the errors of the present biases, for the days of this
 * process; `tau` is the noise's precision. */
MF_MUST_USE mf_status mf_days_draw(mf_days *days, const mf_alternating *a, double tau, uint64_t key,
                                   mf_error *err);

/* kept += weight (present - kept). */
MF_MUST_USE mf_status mf_days_keep(mf_days *days, double weight, mf_error *err);

/* Brings the present and the kept biases to the host. */
MF_MUST_USE mf_status mf_days_fetch(mf_days *days, mf_error *err);

/* The mean over a user's entries of their kept biases; 0 without days. */
double mf_days_mean(const mf_days *days, int32_t user);

MF_MUST_USE mf_status mf_days_transfer(mf_days *days, mf_snapshot *s, mf_error *err);

/* Gives the kept days to a model that is in the input's units. Each user's own bias takes over the mean of
 * theirs, so that a pair without a time is scored as on the user's average day. */
MF_MUST_USE mf_status mf_days_store(const mf_days *days, mf_factor_model *model, const mf_matrix *ratings,
                                    mf_cluster *cluster, mf_error *err);

/* Without a chain: gives fit->model the days that best explain the errors of `finished`, under its
 * day_precision. */
MF_MUST_USE mf_status mf_days_fit(const mf_fit *fit, const mf_factor_model *finished, mf_error *err);

#endif
