/* A tool's option table as --help, as a man page and as bash completion, on stdout. The build makes the last
 * two with --print-manual and --print-completion, so they cannot drift from the parser. */
#ifndef MF_TOOLS_DESCRIBE_H
#define MF_TOOLS_DESCRIBE_H

#include "tools/cli.h"

/* `options` ends with NULL. Those without help are left out. */
void mf_describe_help(const mf_cli *cli, const mf_option *const *options);
void mf_describe_manual(const mf_cli *cli, const mf_option *const *options);
void mf_describe_completion(const mf_cli *cli, const mf_option *const *options);

typedef struct {
    char text[256];
} mf_words;
mf_words mf_join_words(const char *const *words, const char *between);

#endif
