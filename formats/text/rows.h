/* Reads the rows of one chunk into entries. */
#ifndef MF_FORMATS_TEXT_ROWS_H
#define MF_FORMATS_TEXT_ROWS_H

#include "formats/text/batch.h"
#include "formats/text/chunks.h"
#include "formats/text/dialect.h"

enum { MF_SHOWN_BAD_ROWS = 5 };

/* Spellings whose first place is kept, because only the whole file can tell whether they were read right. */
enum {
    MF_SIGHT_MARK = 0,                                     /* plus an mf_mark */
    MF_SIGHT_TIME = MF_SIGHT_MARK + MF_MARK_KINDS,         /* plus an mf_time_spelling */
    MF_SIGHT_BAD_TIME = MF_SIGHT_TIME + MF_TIME_SPELLINGS, /* a time that cannot be read */
    MF_SIGHT_NEGATIVE,
    MF_SIGHT_HASH_ROW,  /* an entry that starts like a comment */
    MF_SIGHT_SWALLOWED, /* a record of several lines that each look like a row */
    MF_SIGHTS
};

/* A bit for each. */
static inline uint32_t mf_value_sights(float value, mf_mark mark)
{
    return 1U << (MF_SIGHT_MARK + mark) | (uint32_t)(value < 0) << MF_SIGHT_NEGATIVE;
}

typedef struct {
    int64_t line; /* 0 if it was not seen */
    mf_excerpt text;
} mf_sighting;

typedef struct {
    int64_t line;
    char why[400];
} mf_bad_row;

/* What a chunk, or a whole file, held besides its entries. */
typedef struct {
    mf_sighting first[MF_SIGHTS];
    int64_t n_comments, n_headers, n_bad;
    mf_bad_row bad[MF_SHOWN_BAD_ROWS]; /* the first that were skipped */
    mf_bad_row fatal;                  /* the row that ended the reading; its line is 0 if none did */
} mf_tally;

/* Adds the tally of the text that comes next. */
void mf_tally_add(mf_tally *total, const mf_tally *next);

/* What the threads share. */
typedef struct {
    const mf_dialect *dialect;
    const mf_text_options *options;
    mf_axis users, items;
    mf_entries *entries;
} mf_row_job;

typedef struct {
    int64_t first_line;
    mf_span span; /* the caller sets `from`, with room for mf_rows_most() */
    mf_tally tally;
    size_t short_of; /* the memory that could not be had, or 0 */
    /* The Netflix shape: the entries above the chunk's first movie line, whose items are left to the caller,
     * and the item of its last, or -1. */
    int64_t n_inheriting;
    int32_t last_item;
} mf_chunk_result;

/* The most entries that a chunk can give. */
int64_t mf_rows_most(const mf_chunk *chunk, const mf_dialect *dialect);

void mf_rows_read(mf_chunk_result *result, const mf_chunk *chunk, const mf_row_job *job);

#endif
