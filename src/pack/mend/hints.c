#include "pack/mend/hints.h"

#include <inttypes.h>
#include <stdio.h>

#include "format/json.h"

stoker_status parse_json_start(byte_span text, json_t **value, size_t *length,
                               stoker_error *error) {
  json_error_t report;
  *value = json_loadb((const char *)text.data, text.size, JSON_DISABLE_EOF_CHECK, &report);
  *length = *value ? report.position : 0;
  /* Jansson reports most failed allocations by giving no text. */
  if (!*value && (!report.text[0] || json_error_code(&report) == json_error_out_of_memory))
    return FAIL_MEMORY(error);
  return STOKER_OK;
}

/* Each member is read by itself, so that damage elsewhere doesn't hide it. */
static stoker_status read_list(byte_span text, const char *opening, json_t **list,
                               stoker_error *error) {
  *list = NULL;
  const uint8_t *start = text.size ? memmem(text.data, text.size, opening, strlen(opening)) : NULL;
  if (!start)
    return STOKER_OK;
  start += strlen(opening) - 1;
  size_t length;
  return parse_json_start((byte_span){start, text.data + text.size - start}, list, &length, error);
}

stoker_status hints_read(byte_span text, manifest_hints *hints, stoker_error *error) {
  *hints = (manifest_hints){0};
  TRY(read_list(text, "\"shards\":[", &hints->shards, error));
  json_t *fields;
  TRY(read_list(text, "\"fields\":[", &fields, error));
  if (!fields)
    return STOKER_OK;
  json_t *object = json_pack("{s[], so}", "requires", "fields", fields);
  stoker_status status =
      object ? schema_from_json(object, &hints->schema, error) : FAIL_MEMORY(error);
  json_decref(object);
  return status == STOKER_ERROR_MEMORY ? status : STOKER_OK;
}

bool hints_have_shard(const manifest_hints *hints, uint64_t number, uint64_t id) {
  char digits[HASH_DIGITS + 1];
  snprintf(digits, sizeof digits, "%016" PRIx64, id);
  json_t *entry = json_array_get(hints->shards, number), *value;
  const char *name;
  json_object_foreach(entry, name, value) {
    if (json_is_string(value) && strstr(json_string_value(value), digits))
      return true;
  }
  return false;
}

void hints_free(manifest_hints *hints) {
  schema_free(&hints->schema);
  json_decref(hints->shards);
  hints->shards = NULL;
}
