#include "algorithms/bayes/days.h"

#include <omp.h>
#include <string.h>

#include "algorithms/bayes/draws.h"
#include "base/sort.h"

static const double TYPICAL_VARIANCE = 0.01;

/* Numbers each entry's day among its user's own, and counts those in ends[user]. */
static mf_status rank_days(mf_days *d, int64_t *ends, const mf_matrix *m, mf_error *err)
{
    int64_t longest = 0;
    for (int32_t user = 0; user < m->users.count; user++)
        longest = mf_max(longest, m->indptr[user + 1] - m->indptr[user]);
    mf_keyed *scratch = MF_NEW(&d->pool, mf_keyed, 2 * longest * omp_get_max_threads());
    MF_TRY(mf_pool_check(&d->pool, err));
#pragma omp parallel for schedule(dynamic, 256) if (m->n_entries > 1 << 16)
    for (int32_t user = 0; user < m->users.count; user++) {
        int64_t first = m->indptr[user], n = m->indptr[user + 1] - first;
        mf_keyed *keys = scratch + 2 * longest * omp_get_thread_num();
        for (int64_t i = 0; i < n; i++)
            keys[i] = (mf_keyed){(uint32_t)mf_day_of(m->times[first + i]) ^ 1U << 31, (uint32_t)i};
        keys = mf_sort_keyed(keys, keys + longest, n);
        for (int64_t i = 0; i < n; i++) {
            ends[user] += i == 0 || keys[i].key != keys[i - 1].key;
            d->of_entries[first + keys[i].place] = (int32_t)ends[user] - 1;
        }
    }
    mf_pool_release(&d->pool, scratch);
    return MF_OK;
}

static void place_days(mf_days *d, int32_t *numbers, const mf_matrix *m)
{
#pragma omp parallel for schedule(dynamic, 256) if (m->n_entries > 1 << 16)
    for (int32_t user = 0; user < m->users.count; user++) {
        for (int64_t j = m->indptr[user]; j < m->indptr[user + 1]; j++) {
            int32_t day = d->of_entries[j] += (int32_t)d->table.indptr[user];
            numbers[day] = mf_day_of(m->times[j]);
            d->sizes[day]++;
        }
    }
}

/* The cluster merges whole words of eight bytes. */
static size_t merged_size(const mf_days *d)
{
    return (size_t)mf_round_up(d->count, 2) * sizeof(float);
}

static mf_status fill_table(mf_days *d, const int64_t *indptr, const mf_fit *fit, mf_error *err)
{
    int32_t *numbers = mf_pool_alloc(&d->pool, 1, merged_size(d));
    d->sizes = mf_pool_alloc(&d->pool, 1, merged_size(d));
    d->errors = mf_pool_alloc(&d->pool, 1, merged_size(d));
    d->biases = MF_NEW(&d->pool, float, d->count);
    d->kept = MF_NEW(&d->pool, float, d->count);
    MF_TRY(mf_pool_check(&d->pool, err));
    d->table = (mf_sparse_rows){fit->ratings->users.count, indptr, numbers, d->kept};
    place_days(d, numbers, fit->ratings);
    MF_TRY(mf_cluster_merge(fit->cluster, numbers, merged_size(d), err));
    return mf_cluster_merge(fit->cluster, d->sizes, merged_size(d), err);
}

mf_status mf_days_find(mf_days *out, const mf_fit *fit, mf_error *err)
{
    const mf_matrix *m = fit->ratings;
    if (!m->times) return MF_OK;
    int64_t *indptr = MF_NEW(&out->pool, int64_t, (size_t)m->users.count + 1);
    out->of_entries = MF_NEW(&out->pool, int32_t, m->n_entries);
    MF_TRY(mf_pool_check(&out->pool, err));
    MF_TRY(rank_days(out, indptr + 1, m, err));
    MF_TRY(mf_cluster_add(fit->cluster, indptr + 1, (size_t)m->users.count, err));
    for (int32_t user = 0; user < m->users.count; user++) indptr[user + 1] += indptr[user];
    if (indptr[m->users.count] > INT32_MAX - MF_BLOCK_ALIGNMENT)
        return mf_fail(err, MF_EDATA,
                       "the users have over 2^31 days with entries; convert the data with --times none");
    out->count = (int32_t)indptr[m->users.count];
    out->variance = TYPICAL_VARIANCE;
    return fill_table(out, indptr, fit, err);
}

static mf_block as_block(const mf_days *d, float *array)
{
    return (mf_block){array, 1, d->count, (int32_t)mf_round_up(d->count, MF_BLOCK_ALIGNMENT)};
}

static mf_status send(const mf_days *d, float *to, const float *from, mf_error *err)
{
    return d->backend->blocks->write(d->session, as_block(d, to), from, d->count, err);
}

static mf_status bring(const mf_days *d, float *to, float *from, mf_error *err)
{
    return d->backend->blocks->read(d->session, to, d->count, as_block(d, from), err);
}

mf_status mf_days_begin(mf_days *out, const mf_fit *fit, mf_error *err)
{
    mf_block all;
    if (!out->count) return MF_OK;
    out->backend = fit->compute->backend;
    MF_TRY(out->backend->blocks->begin(fit->compute->device, &out->session, err));
    MF_TRY(out->backend->blocks->make_anywhere(out->session, &all, 4, out->count, err));
    size_t n = (size_t)all.stride;
    out->device = (mf_day_arrays){out->count, all.at, all.at + n, all.at + 2 * n, all.at + 3 * n};
    for (int32_t day = 0; day < out->count; day++) out->errors[day] = (float)out->sizes[day];
    return send(out, out->device.sizes, out->errors, err);
}

void mf_days_end(mf_days *days)
{
    if (days->backend) days->backend->blocks->end(days->session);
    mf_pool_free(&days->pool);
    *days = (mf_days){0};
}

static mf_status merge_errors(const mf_days *d, mf_cluster *cluster, mf_error *err)
{
    MF_TRY(bring(d, d->errors, d->device.errors, err));
    MF_TRY(mf_cluster_merge(cluster, d->errors, merged_size(d), err));
    return send(d, d->device.errors, d->errors, err);
}

/* The biases start at zero, which says nothing about their variance. They are drawn afresh, so they need not
 * grow with it. */
mf_status mf_days_draw(mf_days *d, const mf_alternating *a, double tau, uint64_t key, mf_error *err)
{
    mf_day_sums sums;
    if (a->cluster) MF_TRY(merge_errors(d, a->cluster, err));
    MF_TRY(d->backend->gibbs->sum_days(a->solver, &d->device, &sums, err));
    mf_evidence evidence = {d->count, sums.squares, tau * sums.effects, tau * sums.products};
    if (sums.squares > 0) mf_redraw_variance(&d->variance, mf_random(key, 0), TYPICAL_VARIANCE, &evidence);
    return d->backend->gibbs->draw_days(&d->device, &(mf_day_draw){1 / d->variance, tau, mf_random(key, 1)},
                                        err);
}

mf_status mf_days_keep(mf_days *d, double weight, mf_error *err)
{
    d->kept_variance += weight * (d->variance - d->kept_variance);
    return d->count ? d->backend->gibbs->keep_days(&d->device, (float)weight, err) : MF_OK;
}

mf_status mf_days_fetch(mf_days *d, mf_error *err)
{
    if (!d->count) return MF_OK;
    MF_TRY(bring(d, d->biases, d->device.biases, err));
    return bring(d, d->kept, d->device.kept, err);
}

mf_status mf_days_transfer(mf_days *d, mf_snapshot *s, mf_error *err)
{
    if (!d->count) return MF_OK;
    MF_TRY(mf_days_fetch(d, err));
    mf_snapshot_real(s, "bayes.day_variance", &d->variance);
    mf_snapshot_real(s, "bayes.kept_day_variance", &d->kept_variance);
    mf_snapshot_held(s, "present.day_biases", MF_F32, d->count, 0, d->biases);
    mf_snapshot_held(s, "kept.day_biases", MF_F32, d->count, 0, d->kept);
    if (!mf_snapshot_restores(s)) return MF_OK;
    MF_TRY(send(d, d->device.biases, d->biases, err));
    return send(d, d->device.kept, d->kept, err);
}

double mf_days_mean(const mf_days *d, int32_t user)
{
    double sum = 0, n = 0;
    if (!d->count) return 0;
    for (int64_t day = d->table.indptr[user]; day < d->table.indptr[user + 1]; day++) {
        sum += (double)d->kept[day] * d->sizes[day];
        n += d->sizes[day];
    }
    return n ? sum / n : 0;
}

/* Someone who rated while the data was gathered, and yet has no entry in it, rates very seldom. Such people
 * differ from the average user, as those with a single entry show. A later newcomer may be anyone. */
static mf_status fit_strangers(mf_factor_model *model, const mf_matrix *m, mf_cluster *cluster, mf_error *err)
{
    enum { SHRINKAGE = 20, UNITS = 1 << 20 }; /* integers add up alike in any number of processes */
    const mf_sparse_rows *days = &model->users.days;
    int64_t sums[2] = {0};
    for (int32_t user = 0; user < m->users.count; user++) {
        int64_t j = m->indptr[user];
        if (m->indptr[user + 1] != j + 1) continue;
        sums[0]++;
        sums[1] +=
            llround((m->values[j] - model->mean - model->items.bias[m->indices[j]]) / model->scale * UNITS);
    }
    MF_TRY(mf_cluster_add(cluster, sums, 2, err));
    model->stranger_bias = model->scale * (double)sums[1] / UNITS / (double)(sums[0] + SHRINKAGE);
    model->stranger_until = days->indices[0];
    for (int64_t day = 0; day < days->indptr[days->rows]; day++)
        model->stranger_until = mf_max(model->stranger_until, days->indices[day]);
    return MF_OK;
}

mf_status mf_days_store(const mf_days *d, mf_factor_model *model, const mf_matrix *ratings,
                        mf_cluster *cluster, mf_error *err)
{
    if (!d->count) return MF_OK;
    mf_factor_side *users = &model->users;
    MF_TRY(mf_sparse_rows_copy(&users->days, &model->pool, &d->table, err));
    float *biases = (float *)users->days.values;
    for (int32_t user = 0; user < users->ids.count; user++) {
        int64_t first = d->table.indptr[user], end = d->table.indptr[user + 1];
        double mean = mf_days_mean(d, user);
        for (int64_t day = first; day < end; day++)
            biases[day] = (float)((d->kept[day] - mean) * model->scale);
        users->bias[user] += (float)(mean * model->scale);
    }
    model->day_precision = 1 / d->kept_variance;
    return fit_strangers(model, ratings, cluster, err);
}

static void sum_errors(mf_days *d, const mf_factor_model *model, const mf_matrix *m)
{
    size_t rank = (size_t)model->rank;
#pragma omp parallel for schedule(dynamic, 256) if (m->n_entries > 1 << 14)
    for (int32_t user = 0; user < m->users.count; user++) {
        for (int64_t j = m->indptr[user]; j < m->indptr[user + 1]; j++) {
            const float *p = model->users.factors + user * rank,
                        *q = model->items.factors + m->indices[j] * rank;
            double score = model->mean + model->users.bias[user] + model->items.bias[m->indices[j]];
#pragma omp simd reduction(+ : score)
            for (size_t f = 0; f < rank; f++) score += (double)p[f] * q[f];
            d->errors[d->of_entries[j]] += (float)((m->values[j] - score) / model->scale);
        }
    }
}

static mf_status fit_days(mf_days *d, const mf_fit *fit, const mf_factor_model *model, mf_error *err)
{
    double tau = model->noise_precision;
    MF_TRY(mf_days_find(d, fit, err));
    sum_errors(d, model, fit->ratings);
    MF_TRY(mf_cluster_merge(fit->cluster, d->errors, merged_size(d), err));
    for (int32_t day = 0; day < d->count; day++)
        d->kept[day] =
            (float)(model->scale * tau * d->errors[day] / (model->day_precision + tau * d->sizes[day]));
    return mf_sparse_rows_copy(&fit->model->users.days, &fit->model->pool, &d->table, err);
}

mf_status mf_days_fit(const mf_fit *fit, const mf_factor_model *finished, mf_error *err)
{
    if (!fit->ratings->times || finished->day_precision == 0) return MF_OK;
    mf_days days = {0};
    mf_status status = fit_days(&days, fit, finished, err);
    mf_days_end(&days);
    return status;
}
