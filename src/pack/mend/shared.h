/* What merging and repairing both need, as they make a data set from the shards of others. */
#ifndef STOKER_PACK_MEND_SHARED_H
#define STOKER_PACK_MEND_SHARED_H

#include "format/schema.h"

/* Makes `common`, which starts as all zeros, fit the shards that have the fields `own` too: it
 * becomes a copy of the first, and its masks widen. Only its views are then of use, as for
 * numbering_apply. STOKER_ERROR_SOURCE says how the two differ, and leaves `common` unchanged. */
stoker_status fields_join(schema *common, const schema *own, stoker_error *error);

/* Fails if `out` is or lies inside the directory `input`, which must not change. */
stoker_status refuse_output_within(const char *input, const char *out, stoker_error *error);

#endif
