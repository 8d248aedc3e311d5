#include "formats/container_common.h"

#include <stdio.h>
#include <string.h>
#include <zlib.h>

#include "base/numbers.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "arrays are mapped as they lie in the file");

const char *const mf_dtype_names[] = {"I64", "F32", "I32", "U8"};
const int mf_dtype_sizes[] = {8, 4, 4, 1};

/* Spans are summed in pieces and combined, so that an array of a few spans still fills every core. */
enum { PIECE = 2 << 20, PIECES_PER_SPAN = MF_CRC_SPAN / PIECE };

char *mf_array_checksums(mf_pool *pool, const char *data, size_t size)
{
    int64_t n_pieces = mf_ceil_div((int64_t)size, PIECE), n_spans = mf_ceil_div(n_pieces, PIECES_PER_SPAN);
    uLong *sums = MF_NEW(pool, uLong, n_pieces);
    char *text = MF_NEW(pool, char, (MF_CRC_DIGITS + 1) * n_spans + 1);
    if (!sums || !text) return NULL;
#pragma omp parallel for if (n_pieces > 1)
    for (int64_t p = 0; p < n_pieces; p++)
        sums[p] = crc32(0, (const Bytef *)data + p * PIECE, (uInt)mf_min(PIECE, (int64_t)size - p * PIECE));

    char *end = text;
    for (int64_t span = 0; span < n_spans; span++) {
        uLong sum = 0;
        for (int64_t p = span * PIECES_PER_SPAN; p < mf_min(n_pieces, (span + 1) * PIECES_PER_SPAN); p++)
            sum = crc32_combine(sum, sums[p], mf_min(PIECE, (int64_t)size - p * PIECE));
        end += sprintf(end, "%s%08lx", span ? "," : "", sum);
    }
    return text;
}

const char *mf_header_checksum_place(const char *header, size_t size)
{
    static const char key[] = "\"" MF_HEADER_CRC_KEY "\":\"";
    const char *found = memmem(header, size, key, sizeof key - 1);
    if (!found || (size_t)(found - header) + sizeof key + MF_CRC_DIGITS > size) return NULL;
    return found + sizeof key - 1;
}

void mf_header_checksum(char digits[MF_CRC_DIGITS + 1], const char *header, size_t size, const char *place)
{
    size_t before = (size_t)(place - header);
    uLong sum = crc32(0, (const Bytef *)header, (uInt)before);
    sum = crc32(sum, (const Bytef *)"00000000", MF_CRC_DIGITS);
    sum = crc32(sum, (const Bytef *)place + MF_CRC_DIGITS, (uInt)(size - before - MF_CRC_DIGITS));
    snprintf(digits, MF_CRC_DIGITS + 1, "%08x", (unsigned)sum);
}
