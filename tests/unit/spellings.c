/* Numbers and times against the C library. */
#include <stdio.h>
#include <time.h>

#include "base/random.h"
#include "formats/text/number.h"
#include "formats/text/time.h"
#include "tests/support/check.h"

static mf_text text_of(const char *text)
{
    return (mf_text){text, strlen(text)};
}

static void floats_round_as_strtof_does(void **state)
{
    (void)state;
    for (uint64_t i = 0; i < 200000; i++) {
        /* Half of them lie next to the midpoint of two floats, where rounding twice goes wrong. */
        float near = (float)(mf_random_normal(1, i) * pow(10, (double)(i % 13) - 4)), got;
        double number = i % 2 ? ((double)near + nextafterf(near, INFINITY)) / 2 : near;
        char text[64];
        snprintf(text, sizeof text, i % 11 ? "%.*f" : "%.*e", (int)(mf_random(2, i) % 20), number);
        require(mf_parse_float(&got, text_of(text)) == MF_NUMBER_OK && got == strtof(text, NULL),
                "%s gave %.9g", text, got);
    }
}

static void other_text_is_no_number(void **state)
{
    (void)state;
    static const char *const texts[] = {"",    "-",    ".",     "e5",  "1e",  "1e+", "nan",
                                        "inf", "0x10", "1.2.3", "4 5", "1,5", "--1", "1f"};
    float value;
    int64_t whole;
    for (size_t i = 0; i < MF_COUNT(texts); i++) {
        require(mf_parse_float(&value, text_of(texts[i])) == MF_NUMBER_INVALID, "took '%s'", texts[i]);
        require(mf_parse_integer(&whole, text_of(texts[i])) == MF_NUMBER_INVALID, "took '%s'", texts[i]);
    }
    assert_int_equal(mf_parse_float(&value, text_of("-3.5e38")), MF_NUMBER_TOO_LARGE);
    assert_int_equal(mf_parse_integer(&whole, text_of("9223372036854775808")), MF_NUMBER_TOO_LARGE);
    assert_true(mf_parse_integer(&whole, text_of("-9223372036854775808")) == MF_NUMBER_OK &&
                whole == INT64_MIN);
}

static void dates_read_as_strftime_writes_them(void **state)
{
    (void)state;
    static const struct {
        const char *format;
        mf_time_spelling spelling;
        int shift; /* seconds east of UTC */
    } forms[] = {{"%Y-%m-%dT%H:%M:%SZ", MF_TIME_GUESS, 0},
                 {"%Y/%m/%d %H:%M:%S UTC", MF_TIME_GUESS, 0},
                 {"%Y-%m-%d %H:%M:%S+05:30", MF_TIME_GUESS, 19800},
                 {"%Y-%m-%d %H:%M:%S.000 -0800", MF_TIME_GUESS, -28800},
                 {"%d.%m.%Y %H:%M:%S", MF_TIME_GUESS, 0},
                 {"%d %b %Y %H:%M:%S", MF_TIME_GUESS, 0},
                 {"%B %d, %Y, %I:%M:%S %p", MF_TIME_GUESS, 0},
                 {"%m/%d/%y %I:%M:%S %p", MF_TIME_MDY, 0},
                 {"%d-%m-%y %H:%M:%S", MF_TIME_DMY, 0},
                 {"%Y%m%d%H%M%S", MF_TIME_YMD, 0}};
    for (uint64_t i = 0; i < 20000; i++) {
        size_t f = i % MF_COUNT(forms);
        time_t moment = (time_t)(mf_random(3, i) % 3000000000U) - 20000000, local = moment + forms[f].shift;
        struct tm parts;
        char text[64];
        int64_t got;
        mf_time_spelling found;
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
        strftime(text, sizeof text, forms[f].format, gmtime_r(&local, &parts));
        require(mf_parse_time(&got, &found, text_of(text), forms[f].spelling) && got == moment * 1000000,
                "misread %s", text);
    }
}

static void impossible_times_are_refused(void **state)
{
    (void)state;
    static const char *const texts[] = {"",
                                        "2023-02-29",
                                        "2024-13-01",
                                        "2024-01-01T24:00",
                                        "2024-01-01 10",
                                        "1/2/24",
                                        "13/13/2024",
                                        "2024-01-01 10:00 CET",
                                        "1.7E+09",
                                        "12:30",
                                        "Jan Feb 2024",
                                        "99999999999999999999"};
    for (size_t i = 0; i < MF_COUNT(texts); i++) {
        int64_t time;
        mf_time_spelling found;
        require(!mf_parse_time(&time, &found, text_of(texts[i]), MF_TIME_GUESS), "took '%s'", texts[i]);
    }
}

static void counts_of_any_length_read_alike_singly_and_in_batches(void **state)
{
    (void)state;
    for (uint64_t i = 0; i < 20000; i++) {
        char text[32];
        snprintf(text, sizeof text, "%llu", (unsigned long long)(mf_random(4, i) >> i % 64));
        if (i % 5 == 0) text[mf_random(5, i) % strlen(text)] = "./:0"[i / 5 % 4];
        mf_text cell = text_of(text);
        mf_time_spelling spelling = (mf_time_spelling)((int)(i % 7 % 5) - 1), found;
        int64_t single = 0, batched = 0;
        bool read = mf_parse_time(&single, &found, cell, spelling);
        assert_int_equal(mf_parse_times(&batched, &cell, 1, spelling),
                         1U << (read ? found : MF_TIME_SPELLINGS));
        assert_true(!read || single == batched);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floats_round_as_strtof_does),
        cmocka_unit_test(other_text_is_no_number),
        cmocka_unit_test(dates_read_as_strftime_writes_them),
        cmocka_unit_test(impossible_times_are_refused),
        cmocka_unit_test(counts_of_any_length_read_alike_singly_and_in_batches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
