/* The limit on what compressed data may grow to, so that a small file can't fill the memory or the
 * disk, or take days to read. */
#ifndef STOKER_PACK_CONTAINERS_EXPANSION_H
#define STOKER_PACK_CONTAINERS_EXPANSION_H

#include <stdbool.h>

#include "base/error.h"

/* Photos hardly shrink at all, and deflated zeros shrink a thousandfold. */
enum { FREE_EXPANSION_MIB = 256, MOST_EXPANSION = 500 };

static inline bool expands_too_much(uint64_t expanded, uint64_t compressed) {
  return expanded > (uint64_t)FREE_EXPANSION_MIB << 20 && expanded / MOST_EXPANSION > compressed;
}

/* Fails with `refusal` and the cause alone. */
static inline stoker_status check_expansion(uint64_t expanded, uint64_t compressed,
                                            stoker_status refusal, stoker_error *error) {
  if (!expands_too_much(expanded, compressed))
    return STOKER_OK;
  return FAIL(error, refusal,
              "it expands to over %d MiB and over %d times its size, which is the limit. If that "
              "is as it should be, unpack it first",
              FREE_EXPANSION_MIB, MOST_EXPANSION);
}

#endif
