/* Which of a source's items a run takes, and in what order: --shuffle and --part. */
#ifndef STOKER_PACK_SELECTION_H
#define STOKER_PACK_SELECTION_H

#include "pack/source.h"

/* Replaces the source by one that owns it, if the options ask for either. To be shuffled it must
 * have random access. For a part, `identity` gets a hash by which all the parts of this source know
 * each other. Close the source even after a failure. */
stoker_status source_select(source **whole, const source_request *request, uint64_t *identity,
                            stoker_error *error);

#endif
