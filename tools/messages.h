/* What the tools say on stderr. Each line starts with the tool's name, and control characters in it are
 * shown as \xNN, so that an ID or a file name cannot drive the terminal. */
#ifndef MF_TOOLS_MESSAGES_H
#define MF_TOOLS_MESSAGES_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/thousands.h"
#include "pipeline/evaluate.h"

void mf_messages_start(const char *tool, bool quiet);

void mf_say(const char *format, ...) MF_PRINTF(1);      /* a summary, which --quiet silences */
void mf_warn(const char *format, ...) MF_PRINTF(1);     /* always shown, after "warning: " */
void mf_complain(const char *format, ...) MF_PRINTF(1); /* always shown */

/* Draws a bar, `share` of it full, when stderr is a terminal. The next message replaces it. */
void mf_progress(double share, const char *format, ...) MF_PRINTF(2);

/* The one warning for text output that holds an unguarded formula. */
void mf_warn_formula(void);

/* Warns if most of the pairs of a user and an item are cold. `what` names one of them. */
void mf_warn_if_cold(int64_t cold, int64_t total, const char *what);

/* `part` is "test" or "validation". */
void mf_warn_if_other_scale(mf_scales scales, const char *part);

#endif
