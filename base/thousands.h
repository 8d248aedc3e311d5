#ifndef MF_BASE_THOUSANDS_H
#define MF_BASE_THOUSANDS_H

#include <stdint.h>

/* 1234567 as "1,234,567": mf_say("%s entries", mf_thousands(n).text). */
typedef struct {
    char text[32];
} mf_number_text;
mf_number_text mf_thousands(int64_t number);

#endif
