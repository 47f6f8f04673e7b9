#ifndef STOKER_PACK_OPTIONS_H
#define STOKER_PACK_OPTIONS_H

#include "base/error.h"

enum { BEST_QUALITY = 100 };

/* Checks the caller's options, which may be NULL, and fills in the defaults and the thread count.
 */
stoker_status pack_options_read(const stoker_pack_options *given, stoker_pack_options *options,
                                stoker_error *error);

/* "fast" or "original". */
const char *pack_store_name(stoker_store how);

#endif
