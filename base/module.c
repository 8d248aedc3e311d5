#include "base/module.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

mf_status mf_module_load(void *entry, const mf_module *module, mf_error *err)
{
    char program[PATH_MAX], path[PATH_MAX + NAME_MAX];
    if (!realpath("/proc/self/exe", program))
        return mf_fail(err, MF_EDEVICE, "cannot find this program's folder, since /proc is not mounted");
    snprintf(path, sizeof path, "%s/../lib/mfkit/%s", dirname(program), module->file);
    if (access(path, F_OK) != 0)
        return mf_fail(err, MF_EDEVICE, "mfkit was built without %s", module->built_with);
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    void *symbol = handle ? dlsym(handle, module->entry) : NULL;
    if (!symbol) return mf_fail(err, MF_EDEVICE, "cannot load the %s module: %s", module->title, dlerror());
    memcpy(entry, &symbol, sizeof symbol);
    return MF_OK;
}
