/* Normal noise for loops that draw a great deal of it. */
#ifndef MF_BASE_QUICK_NORMAL_H
#define MF_BASE_QUICK_NORMAL_H

#include "base/random.h"

/* A standard normal by the Box-Muller transform, with series in place of log and sin so that a loop of them
 * is vectorised. The series are good to 1e-5. */
MF_INLINE float mf_quick_normal(uint64_t key, uint32_t index)
{
    uint64_t bits = mf_random_mix(key + (index + (uint64_t)1) * 0x9e3779b97f4a7c15U);
    union {
        float real;
        int32_t bits;
    } u = {(float)(int32_t)((bits >> 33) | 1) * 0x1p-31F};
    int32_t exponent = (u.bits - 0x3f3504f3) >> 23; /* leaves a mantissa within a factor sqrt 2 of 1 */
    u.bits -= exponent * (1 << 23);
    float s = (u.real - 1) / (u.real + 1), s2 = s * s;
    float log_u = (float)exponent * (float)M_LN2 + s * (2 + s2 * (2.0F / 3 + s2 * (2.0F / 5)));
    float a = (float)(int32_t)(uint32_t)bits * (float)(M_PI * 0x1p-32), a2 = a * a;
    float sine = a * (1 + a2 * (-1.0F / 6 + a2 * (1.0F / 120 + a2 * (-1.0F / 5040 + a2 * (1.0F / 362880)))));
    return sqrtf(-2 * log_u) * sine;
}

#endif
