/* Cuts text into chunks of whole records, for threads to read side by side. */
#ifndef MF_FORMATS_TEXT_CHUNKS_H
#define MF_FORMATS_TEXT_CHUNKS_H

#include "formats/text/record.h"

typedef struct {
    const char *begin, *end; /* may be equal */
    int64_t n_lines;         /* line ends */
} mf_chunk;

/* Fills n_chunks of about one size, which follow each other from the start of `text`. It is whole lines, and
 * `last` if the input ends with it. The chunks stop before a record whose quote may close after it. */
void mf_chunks_cut(mf_chunk *chunks, int n_chunks, mf_text text, mf_syntax syntax, bool last);

#endif
