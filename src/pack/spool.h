/* Gives a stream random access, so that it can be shuffled, by copying it to a scratch file. That
 * takes as much disk as its values do, and 8 bytes of memory for each item. */
#ifndef STOKER_PACK_SPOOL_H
#define STOKER_PACK_SPOOL_H

#include "pack/source.h"

/* Replaces the stream by a source that owns it. Close that even after a failure. */
stoker_status source_spool(source **stream, const source_request *request, stoker_error *error);

#endif
