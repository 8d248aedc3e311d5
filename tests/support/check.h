/* cmocka, and assertions for statuses and real numbers. */
#ifndef MF_TESTS_SUPPORT_CHECK_H
#define MF_TESTS_SUPPORT_CHECK_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/error.h"

/* The error that a test passes to the library: assert_ok(mf_thing(&out, &test_error)). */
extern mf_error test_error;

/* The abort is never reached; it tells static analysis that a failed assertion does not return. */
#define require(condition, ...)                                                                              \
    do {                                                                                                     \
        if (!(condition)) {                                                                                  \
            fail_msg(__VA_ARGS__);                                                                           \
            abort();                                                                                         \
        }                                                                                                    \
    } while (0)

#define assert_ok(call) require((call) == MF_OK, "%s: %s", #call, test_error.text)

#define assert_fails(call, status, words)                                                                    \
    require((call) == (status) && strstr(test_error.text, words), "expected '%s', got '%s'", words,          \
            test_error.text)

/* NaN never passes. */
#define assert_near(got, want, tolerance)                                                                    \
    require(fabs((double)(got) - (double)(want)) <= (tolerance), "%s is %.9g, not %.9g within %.3g", #got,   \
            (double)(got), (double)(want), (double)(tolerance))

#endif
