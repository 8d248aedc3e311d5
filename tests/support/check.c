#include "tests/support/check.h"

mf_error test_error;
