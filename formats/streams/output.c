#include "formats/streams/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <omp.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/streams/mapped_write.h"

enum { MOST_PENDING = 64, MOST_LINKS = 40, WRITE_PIECE = 32 << 20 };

static const mf_output *_Atomic pending[MOST_PENDING]; /* those whose temporary files exist */

/* An output that finds no free slot works all the same, but a signal leaves its temporary file behind. */
static void replace_pending(const mf_output *old, const mf_output *new)
{
    for (int slot = 0; slot < MOST_PENDING; slot++) {
        const mf_output *expected = old;
        if (atomic_compare_exchange_strong(&pending[slot], &expected, new)) return;
    }
}

static bool copy_file(const char *from, const char *to)
{
    int source = open(from, O_RDONLY | O_CLOEXEC);
    int target = source < 0 ? -1 : open(to, O_WRONLY | O_TRUNC | O_CLOEXEC);
    ssize_t copied = target < 0 ? -1 : 1;
    while (copied > 0) copied = sendfile(target, source, NULL, WRITE_PIECE);
    bool is_whole = copied == 0 && fsync(target) == 0;
    int cause = errno;
    if (source >= 0) close(source);
    if (target >= 0) close(target);
    errno = cause;
    return is_whole;
}

typedef enum { MOVED, NOT_MOVED, PARTLY_COPIED } move_result;

/* After PARTLY_COPIED the temporary file is the only whole one, and must stay. Safe in a signal handler. */
static move_result move_to_target(const mf_output *out)
{
    if (rename(out->temporary, out->target) == 0) return MOVED;
    if (errno != EBUSY) return NOT_MOVED;
    if (!copy_file(out->temporary, out->target)) return PARTLY_COPIED;
    unlink(out->temporary);
    return MOVED;
}

void mf_output_abandon_all(void)
{
    for (int slot = 0; slot < MOST_PENDING; slot++) {
        const mf_output *out = pending[slot];
        if (out && (!out->is_due || move_to_target(out) == NOT_MOVED)) unlink(out->temporary);
    }
}

mf_status mf_output_fail(const char *name, const char *action, mf_error *err)
{
    const char *remedy = errno == ENOSPC || errno == EDQUOT || errno == EFBIG
                             ? "free some space or write elsewhere"
                         : errno == EPIPE ? "the program that was to read it has ended"
                                          : "check the path and its permissions";
    return mf_fail(err, MF_EIO, "%s: cannot %s: %s; %s", name, action, strerror(errno), remedy);
}

static bool join_path(char *path, const char *folder, const char *name)
{
    if (snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX) return true;
    errno = ENAMETOOLONG;
    return false;
}

/* Follows links, dangling ones too, so that the rename replaces the file and not the link. */
static bool resolve(char *target, char *folder, const char *path)
{
    char current[PATH_MAX], link[PATH_MAX];
    snprintf(current, sizeof current, "%s", path);
    for (int links = 0; links < MOST_LINKS; links++) {
        memcpy(link, current, sizeof link);
        if (!realpath(dirname(link), folder) || !join_path(target, folder, basename(current))) return false;
        ssize_t length = readlink(target, link, sizeof link - 1);
        if (length < 0) return true;
        link[length] = '\0';
        if (!join_path(current, link[0] == '/' ? "" : folder, link)) return false;
    }
    errno = ELOOP;
    return false;
}

typedef struct {
    char text[32];
} fd_path;

static fd_path path_of(int fd)
{
    fd_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
    return path;
}

/* Makes a file under a temporary name, or gives one to the file that is open. */
static bool name_temporary(mf_output *out)
{
    static atomic_int serial;
    char folder[PATH_MAX], name[64];
    memcpy(folder, out->target, sizeof folder);
    *strrchr(folder, '/') = '\0';
    do {
        snprintf(name, sizeof name, ".mfkit-%ld-%d.tmp", (long)getpid(), serial++);
        if (!join_path(out->temporary, folder, name)) break;
        replace_pending(NULL, out);
        if (out->fd >= 0
                ? linkat(AT_FDCWD, path_of(out->fd).text, AT_FDCWD, out->temporary, AT_SYMLINK_FOLLOW) == 0
                : (out->fd = open(out->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) >= 0)
            return true;
        replace_pending(out, NULL);
    } while (errno == EEXIST);
    *out->temporary = '\0';
    return false;
}

/* Where it can, the file has no name until it is whole, so that not even kill -9 leaves it on the disk. */
static int create_temporary(mf_output *out, const char *path, const struct stat *old)
{
    char folder[PATH_MAX];
    if (!resolve(out->target, folder, path)) return -1;
    out->fd = access("/proc/self/fd", X_OK) == 0 ? open(folder, O_RDWR | O_TMPFILE | O_CLOEXEC, 0666) : -1;
    if (out->fd < 0 && !name_temporary(out)) return -1;
    if (old) fchmod(out->fd, old->st_mode & 0777);
    return out->fd;
}

static int open_path(mf_output *out, const char *path)
{
    /* Renaming over the file behind stdout would cut off a shell's ">>". */
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0) return dup(STDOUT_FILENO);
    if (strcmp(path, "/dev/stderr") == 0) return dup(STDERR_FILENO);
    struct stat old;
    if (stat(path, &old) == 0) {
        if (!S_ISREG(old.st_mode)) return open(path, O_WRONLY | O_CLOEXEC);
        /* A rename would pass over the write protection that stops a shell's ">". */
        return faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0 ? create_temporary(out, path, &old) : -1;
    }
    if (errno != ENOENT || !*path || path[strlen(path) - 1] == '/') return -1;
    return create_temporary(out, path, NULL);
}

mf_status mf_output_open(mf_output *out, const char *path, mf_output_kind kind, mf_error *err)
{
    *out = (mf_output){.kind = kind};
    snprintf(out->name, sizeof out->name, "%s", strcmp(path, "-") == 0 ? "stdout" : path);
    MF_TRY(mf_suffix_format(&out->format, path, kind, err));
    out->fd = open_path(out, path);
    if (out->fd < 0) return mf_output_fail(out->name, "create", err);
    out->is_open = true;
    bool is_binary = kind == MF_OUTPUT_MATRIX || kind == MF_OUTPUT_DURABLE || kind == MF_OUTPUT_BINARY;
    return is_binary ? mf_output_allow_binary(out, err) : MF_OK;
}

mf_status mf_output_share(mf_output *out, int fd, const char *name, mf_error *err)
{
    *out = (mf_output){.format = "", .fd = fcntl(fd, F_DUPFD_CLOEXEC, 0)};
    snprintf(out->name, sizeof out->name, "%s", name);
    out->is_open = out->fd >= 0;
    return out->is_open ? MF_OK : mf_output_fail(name, "create", err);
}

mf_status mf_output_allow_binary(const mf_output *out, mf_error *err)
{
    if (!isatty(out->fd)) return MF_OK;
    return mf_fail(err, MF_EUSAGE,
                   "will not write binary data to a terminal: name an output file, or pipe it");
}

/* Returns as write() does. */
static ssize_t write_some(const mf_output *out, const char *data, size_t size)
{
    enum { FEWEST_THREADS = 4, MAPPED_PIECE = 8 * WRITE_PIECE };
    size_t mapped = size < MAPPED_PIECE ? size : MAPPED_PIECE;
    if (size >= WRITE_PIECE && *out->target && omp_get_max_threads() >= FEWEST_THREADS &&
        mf_write_mapped(out->fd, data, mapped))
        return (ssize_t)mapped;
    return write(out->fd, data, size < WRITE_PIECE ? size : WRITE_PIECE);
}

mf_status mf_output_write(mf_output *out, const void *data, size_t size, mf_error *err)
{
    for (const char *next = data; size > 0;) {
        ssize_t written = write_some(out, next, size);
        if (written < 0 && errno == EINTR) continue;
        if (written < 0) return mf_output_fail(out->name, "write", err);
        /* Start the disk on this piece now, so that the final sync has little left to wait for. */
        if (out->kind == MF_OUTPUT_DURABLE && *out->target)
            sync_file_range(out->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
        next += written;
        size -= (size_t)written;
    }
    return MF_OK;
}

static mf_status finish_writing(mf_output *out, mf_error *err)
{
    if (*out->target && out->kind == MF_OUTPUT_DURABLE && fsync(out->fd) != 0)
        return mf_output_fail(out->name, "write", err);
    if (*out->target && !*out->temporary && !name_temporary(out))
        return mf_output_fail(out->name, "create", err);
    int closed = close(out->fd);
    out->fd = -1;
    return closed == 0 ? MF_OK : mf_output_fail(out->name, "write", err);
}

static mf_status put_in_place(mf_output *out, mf_error *err)
{
    move_result result = *out->temporary ? move_to_target(out) : MOVED;
    if (result == NOT_MOVED) return mf_output_fail(out->name, "replace", err);
    replace_pending(out, NULL);
    out->is_open = false;
    if (result == MOVED) return MF_OK;
    return mf_fail(err, MF_EIO, "%s: cannot copy into this mounted file: %s; the whole output is kept as %s",
                   out->name, strerror(errno), out->temporary);
}

mf_status mf_output_commit_all(mf_output *const *outs, int count, mf_error *err)
{
    for (int i = 0; i < count; i++)
        if (outs[i]->is_open) MF_TRY(finish_writing(outs[i], err));
    for (int i = 0; i < count; i++) outs[i]->is_due = true;
    for (int i = 0; i < count; i++)
        if (outs[i]->is_open) MF_TRY(put_in_place(outs[i], err));
    return MF_OK;
}

mf_status mf_output_commit(mf_output *out, mf_error *err)
{
    return mf_output_commit_all(&out, 1, err);
}

void mf_output_close(mf_output *out)
{
    if (!out->is_open) return;
    if (out->fd >= 0) close(out->fd);
    if (*out->temporary) {
        unlink(out->temporary);
        replace_pending(out, NULL);
    }
    out->is_open = false;
}

bool mf_output_same(const mf_output *a, const mf_output *b)
{
    if (!a->is_open || !b->is_open) return false;
    if (*a->target || *b->target) return strcmp(a->target, b->target) == 0;
    struct stat first, second;
    return fstat(a->fd, &first) == 0 && fstat(b->fd, &second) == 0 && !S_ISCHR(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

bool mf_output_would_replace(const char *output, const char *input)
{
    struct stat file, other;
    if (strcmp(output, "-") == 0 || stat(output, &file) != 0 || !S_ISREG(file.st_mode)) return false;
    return (strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &other) : stat(input, &other)) == 0 &&
           other.st_dev == file.st_dev && other.st_ino == file.st_ino;
}
