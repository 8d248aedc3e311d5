#include "base/buffer.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

/* Makes room for `size` more bytes and a terminator. */
static bool reserve(mf_buffer *b, size_t size)
{
    if (b->size + size < b->capacity) return true;
    size_t capacity = 2 * (b->size + size) + 4096;
    char *grown = b->pool.refused ? NULL : mf_pool_resize(&b->pool, b->bytes, capacity, 1);
    if (!grown) return false;
    b->bytes = grown;
    b->capacity = capacity;
    return true;
}

void mf_buffer_add(mf_buffer *buffer, const void *bytes, size_t size)
{
    if (!reserve(buffer, size)) return;
    memcpy(buffer->bytes + buffer->size, bytes, size);
    buffer->size += size;
}

void mf_buffer_vprint(mf_buffer *buffer, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, again);
    va_end(again);
    if (reserve(buffer, size))
        buffer->size += (size_t)vsnprintf(buffer->bytes + buffer->size, size + 1, format, arguments);
}

void mf_buffer_print(mf_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    mf_buffer_vprint(buffer, format, arguments);
    va_end(arguments);
}
