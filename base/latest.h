/* The latest events of a matrix, which splits and hold-outs by time set aside. The matrices are CSR with
 * times, and may be of pairs or of events (see repeats.h). */
#ifndef MF_BASE_LATEST_H
#define MF_BASE_LATEST_H

#include "base/matrix.h"

/* A sorting key by which the later time is the smaller. */
static inline uint64_t mf_time_key(int64_t time)
{
    return (uint64_t)INT64_MAX - (uint64_t)time;
}

typedef struct {
    int64_t first, last;
} mf_time_span;

/* Of all its events, in any layout. */
mf_time_span mf_matrix_time_span(const mf_matrix *m);

/* The earliest time among the latest `share` of the times, or among the latest one. */
MF_MUST_USE mf_status mf_latest_cut(int64_t *cut, const int64_t *times, int64_t count, double share,
                                    mf_error *err);

/* The same, from an even sample if there are millions of times. */
MF_MUST_USE mf_status mf_rough_cut(int64_t *cut, const int64_t *times, int64_t count, double share,
                                   mf_error *err);

/* What the split `auto` goes by. The counts of several partitions add up. */
typedef struct {
    int64_t earlier, later; /* the events before a cut, and from it on */
    int64_t of_newcomers;   /* the later ones whose user has no earlier one */
} mf_cut_counts;

mf_cut_counts mf_count_around_cut(const mf_matrix *events, int64_t cut);

/* By time, unless most of the later events are newcomers', or ties have made them the larger part. Then by
 * each user's time, or at random if all the times are equal. */
mf_split_kind mf_split_for_counts(mf_cut_counts counts);

/* What `auto` is for a CSR matrix, which need not have times. */
MF_MUST_USE mf_status mf_split_choose(mf_split_kind *out, const mf_matrix *events, mf_error *err);

/* These set is_late[j] to 1 or 0: for the events from a cut on, or for each user's latest `share`. A user
 * keeps at least one earlier event, and `key` orders their ties. */
void mf_mark_from_cut(uint8_t *is_late, const mf_matrix *events, int64_t cut);
MF_MUST_USE mf_status mf_mark_users_latest(uint8_t *is_late, const mf_matrix *events, double share,
                                           uint64_t key, mf_error *err);

/* Gives the events of one pair and one time the part of the first of them. */
void mf_keep_ties_together(uint8_t *part, const mf_matrix *events);

/* The share of the events that `auto` judges by. */
#define MF_AUTO_SHARE 0.1

#endif
