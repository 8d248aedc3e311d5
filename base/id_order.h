/* The order that mf-convert gives IDs, so that a matrix does not depend on the order of its input's rows. */
#ifndef MF_BASE_ID_ORDER_H
#define MF_BASE_ID_ORDER_H

#include "base/ids.h"

/* The value of an ID that is a plain number (up to 18 digits, no sign, no leading zero), or -1. */
int64_t mf_id_as_number(mf_text id);

/* order[i] = the row of the i-th ID: plain numbers by value, then all others in byte order. */
MF_MUST_USE mf_status mf_ids_order(int32_t *order, const mf_ids *ids, mf_error *err);

#endif
