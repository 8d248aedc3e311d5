#include <stdio.h>

#include "pipeline/info.h"
#include "tools/cli.h"

typedef struct {
    bool json;
} options;

static const mf_option table[] = {
    {"json", MF_OPT_FLAG, offsetof(options, json), "print one JSON object", .letter = 0},
    {0},
};

static const mf_cli cli = {
    .name = "mf-info",
    .operands = "[FILE]",
    .purpose = "Checks a matrix or model file from end to end, and says what it holds.",
    .example = "mf-info ratings.mf",
    .options = table,
    .max_operands = 1,
};

static void print_value(const json_t *value)
{
    if (json_is_string(value)) fputs(json_string_value(value), stdout);
    if (json_is_integer(value)) fputs(mf_thousands(json_integer_value(value)).text, stdout);
    if (json_is_real(value)) printf("%.6g", json_real_value(value));
}

static void print_members(json_t *object)
{
    const char *separator = "";
    for (void *it = json_object_iter(object); it; it = json_object_iter_next(object, it)) {
        printf("%s%s ", separator, json_object_iter_key(it));
        print_value(json_object_iter_value(it));
        separator = ", ";
    }
}

static void print_table(json_t *info)
{
    for (void *it = json_object_iter(info); it; it = json_object_iter_next(info, it)) {
        printf("%-12s ", json_object_iter_key(it));
        print_value(json_object_iter_value(it));
        print_members(json_object_iter_value(it));
        putchar('\n');
    }
}

int main(int argc, char **argv)
{
    options opt = {0};
    mf_operands operands;
    json_t *info = NULL;
    mf_error err = {0};

    mf_status status = mf_cli_parse(&cli, argc, argv, &opt, &operands, &err);
    if (status == MF_OK) status = mf_info(&info, mf_cli_operand(&operands, 0), &err);
    if (status == MF_OK && opt.json && json_dumpf(info, stdout, JSON_INDENT(2)) == 0) putchar('\n');
    if (status == MF_OK && !opt.json) print_table(info);
    json_decref(info);
    return mf_cli_finish(&cli, status, &err);
}
