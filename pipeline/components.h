/* What the components of a non-negative model are about. */
#ifndef MF_PIPELINE_COMPONENTS_H
#define MF_PIPELINE_COMPONENTS_H

#include <jansson.h>

#include "base/model.h"

enum { MF_MOST_TOP = 1000 };

/* An array with {"users": [ID...], "items": [ID...]} for each component: the `top` rows with the largest
 * factors above 0, the largest first. NULL if memory fails. */
json_t *mf_describe_components(const mf_model *model, int top);

#endif
