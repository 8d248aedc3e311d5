#include "base/thousands.h"

#include <stdio.h>

mf_number_text mf_thousands(int64_t number)
{
    mf_number_text out = {""};
    char digits[24];
    int n = snprintf(digits, sizeof digits, "%lld", (long long)number), length = 0;
    for (int i = 0; i < n; i++) {
        if (i > (number < 0) && (n - i) % 3 == 0) out.text[length++] = ',';
        out.text[length++] = digits[i];
    }
    return out;
}
