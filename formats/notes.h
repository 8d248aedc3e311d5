/* Where a reader or writer tells what it chose. A tool passes {mf_say, mf_warn, mf_progress}. */
#ifndef MF_FORMATS_NOTES_H
#define MF_FORMATS_NOTES_H

#include "base/error.h"

typedef struct {
    void (*say)(const char *format, ...) MF_PRINTF(1);  /* a line of the summary */
    void (*warn)(const char *format, ...) MF_PRINTF(1); /* a doubt, with the flag that settles it */
    void (*progress)(double share, const char *format, ...) MF_PRINTF(2); /* may be NULL */
} mf_notes;

#endif
