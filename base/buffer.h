/* Text that grows in memory. Unlike open_memstream, it never fails silently: the pool remembers. */
#ifndef MF_BASE_BUFFER_H
#define MF_BASE_BUFFER_H

#include <stdarg.h>

#include "base/memory.h"

typedef struct {
    char *bytes;
    size_t size, capacity;
    mf_pool pool;
} mf_buffer;

void mf_buffer_add(mf_buffer *buffer, const void *bytes, size_t size);
void mf_buffer_print(mf_buffer *buffer, const char *format, ...) MF_PRINTF(2);
__attribute__((format(printf, 2, 0))) void mf_buffer_vprint(mf_buffer *buffer, const char *format,
                                                            va_list arguments);

#endif
