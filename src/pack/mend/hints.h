/* What can still be read in a manifest that fails its checksum. Any of it may be wrong. */
#ifndef STOKER_PACK_MEND_HINTS_H
#define STOKER_PACK_MEND_HINTS_H

#include "format/schema.h"

/* What can't be read is zeros. */
typedef struct {
  schema schema;
  struct json_t *shards;
} manifest_hints;

/* Fails only if memory runs out. */
stoker_status hints_read(byte_span text, manifest_hints *hints, stoker_error *error);

/* Whether the list of shards has this one. It gives each id twice, so one may be damaged. */
bool hints_have_shard(const manifest_hints *hints, uint64_t number, uint64_t id);

void hints_free(manifest_hints *hints);

/* Reads the JSON object or array that the text starts with, and gives its length. `value` is NULL
 * if there is none. Fails only if memory runs out. */
stoker_status parse_json_start(byte_span text, struct json_t **value, size_t *length,
                               stoker_error *error);

#endif
