/* Makes the checksums of changed bytes hold again, so that a fuzzer gets to what lies behind them.
 * This follows docs/format.md, and goes as far as the lengths let it. */
#ifndef STOKER_TESTS_FUZZ_MEND_H
#define STOKER_TESTS_FUZZ_MEND_H

#include <stdbool.h>

#include "format/shard_layout.h"

typedef struct {
  size_t columns_size;
  uint32_t salt;
  uint64_t offset;
  bool fits_lengths; /* whether to shorten the chunks that run past the bytes */
} record_setting;

/* Gives the length that the record's head claims for it, or `size` if that is less. */
size_t mend_record(uint8_t *record, size_t size, record_setting setting);

/* Gives its footer, which is all zeros if there is no room for one. */
shard_footer mend_shard(uint8_t *bytes, size_t size);

#endif
