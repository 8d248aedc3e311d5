/* Fills a file on all threads. The kernel lets only one at a time write() to a file, at a few GB a second. */
#ifndef MF_FORMATS_STREAMS_MAPPED_WRITE_H
#define MF_FORMATS_STREAMS_MAPPED_WRITE_H

#include <stdbool.h>
#include <stddef.h>

/* Writes at the position of a regular file that is open for reading too. If it returns false, the position
 * has not moved, and write() is left to do the work or to say what is wrong. */
bool mf_write_mapped(int fd, const char *data, size_t size);

#endif
