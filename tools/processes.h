/* A tool as one of several processes, under mpirun or srun. Only process 0 speaks. */
#ifndef MF_TOOLS_PROCESSES_H
#define MF_TOOLS_PROCESSES_H

#include "cluster/cluster.h"
#include "tools/cli.h"

/* Call it after mf_cli_parse, with its status. *out is NULL if the tool runs alone. Processes that share
 * cores divide them, unless the threads were given. */
MF_MUST_USE mf_status mf_processes_start(mf_cluster **out, mf_status parsed, mf_error *err);

/* Refuses an input that only one process could read. `path` may be NULL. */
MF_MUST_USE mf_status mf_processes_check_input(const char *path, mf_error *err);

/* In place of mf_cli_finish: every process gives the exit status of the first that failed. */
int mf_processes_finish(const mf_cli *cli, mf_cluster *cluster, mf_status status, mf_error *err);

#endif
