#include "tools/processes.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/numbers.h"

/* Time for the launcher to end the job, so that one message stands for all. */
enum { SECONDS_FOR_FIRST_TO_FAIL = 3 };

mf_status mf_processes_start(mf_cluster **out, mf_status parsed, mf_error *err)
{
    static mf_cluster cluster;
    mf_error why;
    *out = NULL;
    if (!mf_cluster_detect(&cluster)) return parsed;
    bool is_first = cluster.self == 0;
    mf_status joined = mf_cluster_join(&cluster, &why);
    if (cluster.transport) *out = &cluster;
    if (joined != MF_OK) {
        if (!is_first && (!*out || cluster.count == 1)) sleep(SECONDS_FOR_FIRST_TO_FAIL);
        *err = why;
        return joined;
    }
    if (!mf_cli_has_threads() && !getenv("OMP_NUM_THREADS"))
        omp_set_num_threads((int)mf_max(1, omp_get_max_threads() / cluster.n_on_cores));
    return parsed;
}

mf_status mf_processes_check_input(const char *path, mf_error *err)
{
    struct stat about;
    if (!path) return MF_OK;
    bool is_stdin = strcmp(path, "-") == 0 || strcmp(path, "/dev/stdin") == 0;
    if (!is_stdin && (stat(path, &about) != 0 || S_ISREG(about.st_mode) || S_ISDIR(about.st_mode)))
        return MF_OK;
    return mf_fail(err, MF_EUSAGE,
                   "several processes cannot all read %s; name a file that each of them can open",
                   is_stdin ? "stdin" : path);
}

/* The message comes first, since the launcher ends them all as soon as one exits with a failure. */
int mf_processes_finish(const mf_cli *cli, mf_cluster *cluster, mf_status status, mf_error *err)
{
    status = mf_cluster_agree(cluster, status, err);
    int code = mf_cluster_self(cluster) == 0 ? mf_cli_finish(cli, status, err) : mf_cli_exit_status(status);
    mf_cluster_leave(cluster);
    return code;
}
