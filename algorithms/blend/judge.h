/* Judges lists on a hold-out, by NDCG@20 over a fixed sample of users.
 *
 * Exact lists cost a pass over all the items. So many combinations of a few scores are compared on shortlists
 * instead: each user's best items under several models. */
#ifndef MF_ALGORITHMS_BLEND_JUDGE_H
#define MF_ALGORITHMS_BLEND_JUDGE_H

#include "algorithms/algorithm.h"
#include "algorithms/common/future.h"
#include "algorithms/common/vectors.h"
#include "kernels/compute.h"

enum { MF_JUDGED_LENGTH = 20 };

typedef struct {
    const mf_compute *compute;
    mf_matrix kept;        /* what the trials train on: some or all of the users, as CSR */
    mf_factor_model shape; /* its axes and counts */
    int32_t n_users;       /* that are judged */
    int32_t *users;        /* their rows of `kept`, ascending */
    int64_t *starts;       /* [n_users + 1] of their held-out items */
    int32_t *held;         /* ascending for each */
    bool repeats;          /* lists may hold what is kept */
    mf_future future;      /* if the hold-out is cut by time, this owns `kept` */
    mf_pool pool;
} mf_judge;

/* Takes users at random up to about `most_entries`, holds out some of their entries above 0, and judges up to
 * `most_users` of them. With `repeats`, a count stands for that many entries. */
MF_MUST_USE mf_status mf_judge_make(mf_judge *out, const mf_compute *compute, const mf_matrix *csr,
                                    bool repeats, int64_t most_entries, int32_t most_users, uint64_t key,
                                    mf_error *err);

/* The same with the latest entries, as the fit's `holdout` says. If that is not by time, nobody is judged. */
MF_MUST_USE mf_status mf_judge_make_timed(mf_judge *out, const mf_fit *fit, int64_t most_entries,
                                          int32_t most_users, mf_error *err);

/* Leaves it zeroed. */
void mf_judge_free(mf_judge *judge);

/* A model on the axes of `kept`. What it lacks has no memory or no rows. */
typedef struct {
    mf_vectors vectors[2];
    const float *bias;
    mf_sparse_rows profiles, neighbours;
} mf_scorer;

enum { MF_SHORTLIST = 192 };

typedef struct {
    int32_t *items;   /* [judged users * MF_SHORTLIST] */
    int32_t *lengths; /* [judged users] */
    int32_t *n_hits;  /* [judged users]: once it is closed, the held-out items come first */
} mf_shortlists;

MF_MUST_USE mf_status mf_shortlists_make(mf_shortlists *out, mf_pool *pool, const mf_judge *judge,
                                         mf_error *err);

/* Makes the scorer's exact lists, of at least MF_JUDGED_LENGTH items. Gives their NDCG unless `ndcg` is NULL,
 * and adds their items to the shortlists unless those are NULL. */
MF_MUST_USE mf_status mf_judge_lists(double *ndcg, mf_shortlists *shortlists, const mf_judge *judge,
                                     const mf_scorer *scorer, int32_t length, mf_error *err);

/* Empties those that hold no held-out item, since no order makes anything of them. */
void mf_shortlists_close(mf_shortlists *shortlists, const mf_judge *judge);

/* A score for each place of each shortlist. NULL if memory fails. */
float *mf_feature_new(mf_pool *pool, const mf_judge *judge);

/* Sets a feature to another, or to zeros for NULL. */
void mf_feature_copy(float *to, const float *from, const mf_shortlists *shortlists, const mf_judge *judge);

/* Adds the scorer's score to a feature. */
void mf_feature_add(float *feature, const mf_shortlists *shortlists, const mf_judge *judge,
                    const mf_scorer *scorer);

/* Adds the vectors' score under each of several rows of gains to a feature of its own, and reads each item
 * once. A NULL row stands for ones. */
enum { MF_MOST_GAINS = 3 };
void mf_features_add(float *const *features, const float *const *gains, int n_gains,
                     const mf_shortlists *shortlists, const mf_judge *judge, const mf_vectors *vectors);

/* The mean over the users of the feature's deviation within their shortlists. */
double mf_feature_spread(const float *feature, const mf_shortlists *shortlists, const mf_judge *judge);

/* Of the shortlists in the order of a weighted sum of features. `by_user` gets each judged user's own, unless
 * it is NULL. */
double mf_judge_features(const mf_judge *judge, const mf_shortlists *shortlists, int count,
                         const float *const *features, const double *weights, float *by_user);

/* About how far chance moves the difference between two models that are unlike. */
static inline double mf_judge_noise(const mf_judge *judge)
{
    return 0.06 / sqrt(judge->n_users);
}

#endif
