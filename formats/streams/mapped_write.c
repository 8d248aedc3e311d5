#include "formats/streams/mapped_write.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/numbers.h"

enum { PIECE = 4 << 20, POPULATE_WRITE = 23 }; /* Linux 5.14's advice, which older headers lack */

/* A piece's pages are asked for before they are touched, so that a full disk gives an error and not a signal.
 */
bool mf_write_mapped(int fd, const char *data, size_t size)
{
    off_t position = lseek(fd, 0, SEEK_CUR);
    if (position < 0 || fallocate(fd, 0, position, (off_t)size) != 0) return false;
    int64_t lead = position % PIECE, length = lead + (int64_t)size;
    char *file = mmap(NULL, (size_t)length, PROT_WRITE, MAP_SHARED, fd, position - lead);
    if (file == MAP_FAILED) return false;
    bool is_whole = true;
#pragma omp parallel for schedule(dynamic) reduction(&& : is_whole)
    for (int64_t at = 0; at < length; at += PIECE) {
        int64_t from = mf_max(at, lead), end = mf_min(at + PIECE, length);
        is_whole = is_whole && madvise(file + at, (size_t)(end - at), POPULATE_WRITE) == 0;
        if (is_whole) memcpy(file + from, data + (from - lead), (size_t)(end - from));
        madvise(file + at, (size_t)(end - at), MADV_DONTNEED);
    }
    munmap(file, (size_t)length);
    return is_whole && lseek(fd, (off_t)size, SEEK_CUR) >= 0;
}
