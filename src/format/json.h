/* What manifests and descriptions need beyond Jansson's own functions. */
#ifndef STOKER_FORMAT_JSON_H
#define STOKER_FORMAT_JSON_H

#include <jansson.h>
#include <stdbool.h>

#include "base/buffer.h"

enum { HASH_DIGITS = 16 };

/* Of a manifest or a description, which take many times their size once parsed. */
enum { MAX_JSON_SIZE = 256 << 20 };

/* Fails past that with STOKER_ERROR_UNSUPPORTED, and the cause alone. */
stoker_status check_json_size(uint64_t size, stoker_error *error);

/* Fails with STOKER_ERROR_CORRUPT unless the text is one JSON object. */
stoker_status parse_json_object(byte_span text, json_t **object, stoker_error *error);

/* Appends `value` in compact form, and takes over the reference to it. NULL counts as a failed
 * allocation. It refuses what would be too large to be read again. */
stoker_status append_json(byte_buffer *text, json_t *value, stoker_error *error);

/* False unless the member is an integer from 0 to `limit`. */
bool member_count(const json_t *object, const char *name, uint64_t limit, uint64_t *count);

/* A hash as a JSON string, or NULL if memory runs out. */
json_t *hash_to_json(uint64_t hash);

/* False unless `text`, which may be NULL, starts with the 16 digits of a hash. */
bool parse_hash(const char *text, uint64_t *hash);

#endif
