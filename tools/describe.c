#include "tools/describe.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { HELP_COLUMN = 30 };

mf_words mf_join_words(const char *const *words, const char *between)
{
    mf_words out = {""};
    size_t length = 0;
    for (int i = 0; words[i] && length < sizeof out.text; i++)
        length +=
            (size_t)snprintf(out.text + length, sizeof out.text - length, "%s%s", i ? between : "", words[i]);
    return out;
}

/* Empty for a flag. */
static mf_words argument_of(const mf_option *option)
{
    if (option->type == MF_OPT_CHOICE) return mf_join_words(option->choices, "|");
    const char *usual = option->type == MF_OPT_FLAG ? "" : option->type == MF_OPT_REAL ? "X" : "N";
    return mf_join_words((const char *[]){option->argument ? option->argument : usual, NULL}, "");
}

static void print_option(const mf_option *option)
{
    mf_words argument = argument_of(option);
    int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
    width += printf("--%s%s%s", option->name, *argument.text ? " " : "", argument.text);
    if (width > HELP_COLUMN - 2) {
        putchar('\n');
        width = 0;
    }
    printf("%*s%s\n", HELP_COLUMN - width, "", option->help);
}

void mf_describe_help(const mf_cli *cli, const mf_option *const *options)
{
    printf("usage: %s %s%s[OPTION]...\n\n%s\n\n", cli->name, cli->operands, *cli->operands ? " " : "",
           cli->purpose);
    for (; *options; options++)
        if ((*options)->help) print_option(*options);
    if (cli->example) printf("\nexample: %s\n", cli->example);
}

/* `markup`, and then text that ends at any of `stops`. Roff would take these characters as requests, or set
 * them as hyphens and curly quotes, which a shell does not read. */
static void print_roff(const char *markup, const char *text, const char *stops)
{
    static const char special[] = "\\-'.\n";
    static const char *const spellings[] = {"\\e", "\\-", "\\(aq", "\\&.", " "};
    fputs(markup, stdout);
    for (; !strchr(stops, *text); text++) {
        const char *at = strchr(special, *text);
        fputs(at ? spellings[at - special] : (char[]){*text, '\0'}, stdout);
    }
}

static void print_manual_option(const mf_option *option)
{
    printf("\n.TP\n");
    if (option->letter) printf("\\fB\\-%c\\fR, ", option->letter);
    print_roff("\\fB\\-\\-", option->name, "");
    print_roff("\\fR \\fI", argument_of(option).text, "");
    print_roff("\\fR\n", option->help, "");
}

void mf_describe_manual(const mf_cli *cli, const mf_option *const *options)
{
    printf(".TH %s 1 \"\" \"mfkit %s\"\n.nr HY 0\n.nh\n.ad l\n.SH NAME\n%s \\- %c", cli->name, MF_VERSION,
           cli->name, tolower((unsigned char)*cli->purpose));
    print_roff("", cli->purpose + 1, ".:;");
    print_roff("\n.SH SYNOPSIS\n\\fB", cli->name, "");
    print_roff("\\fR ", cli->operands, "");
    print_roff(" [OPTION]...\n.SH DESCRIPTION\n", cli->purpose, "");
    printf("\n.PP\nA file named \\- is stdin or stdout. Messages go to stderr.\n.SH OPTIONS");
    for (; *options; options++)
        if ((*options)->help) print_manual_option(*options);
    printf("\n.SH EXIT STATUS\n0 on success, 1 on failure, and 2 for a wrong command line. "
           "A failure leaves an old output file as it was.");
    if (cli->example) print_roff("\n.SH EXAMPLE\n", cli->example, "");
    printf("\n.SH SEE ALSO\n.BR mfkit (7),\n.BR mfkit\\-format (5)\n");
}

static void print_completion_case(const mf_option *option)
{
    const char *argument = option->argument ? option->argument : "";
    printf("    --%s", option->name);
    if (option->letter) printf(" | -%c", option->letter);
    if (option->type == MF_OPT_CHOICE)
        printf(") words='%s' ;;\n", mf_join_words(option->choices, " ").text);
    else if (strcmp(argument, "FILE") == 0 || strcmp(argument, "MODEL") == 0)
        printf(") return 0 ;;\n");
    else
        printf(") words= ;;\n");
}

/* A function that returns with no reply leaves bash to offer file names. */
void mf_describe_completion(const mf_cli *cli, const mf_option *const *options)
{
    printf("_%s() {\n    local word=$2 before=$3 words\n    COMPREPLY=()\n"
           "    [[ $before != = ]] || before=${COMP_WORDS[COMP_CWORD - 2]}\n    case $before in\n",
           cli->name);
    for (const mf_option *const *option = options; *option; option++)
        if ((*option)->type != MF_OPT_FLAG) print_completion_case(*option);
    printf("    *)\n        [[ $word == -* ]] || return 0\n        words='");
    for (; *options; options++)
        if ((*options)->help) printf("--%s ", (*options)->name);
    printf("' ;;\n    esac\n    compopt +o default 2>/dev/null || :\n"
           "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n}\n"
           "complete -o default -F _%s %s\n",
           cli->name, cli->name);
}
