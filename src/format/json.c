#include "format/json.h"

#include <inttypes.h>
#include <stdlib.h>

stoker_status parse_json_object(byte_span text, json_t **object, stoker_error *error) {
  json_error_t failure;
  *object = json_loadb((const char *)text.data, text.size, JSON_REJECT_DUPLICATES, &failure);
  if (json_is_object(*object))
    return STOKER_OK;
  if (*object) {
    json_decref(*object);
    *object = NULL;
    return FAIL(error, STOKER_ERROR_CORRUPT, "it is not a JSON object");
  }
  /* Jansson reports most failed allocations by giving no text. */
  if (!failure.text[0] || json_error_code(&failure) == json_error_out_of_memory)
    return FAIL_MEMORY(error);
  return FAIL(error, STOKER_ERROR_CORRUPT, "it is not JSON (%s)", failure.text);
}

static int append_part(const char *part, size_t size, void *text) {
  return buffer_append(text, part, size, NULL) == STOKER_OK ? 0 : -1;
}

stoker_status append_json(byte_buffer *text, json_t *value, stoker_error *error) {
  bool failed = !value || json_dump_callback(value, append_part, text, JSON_COMPACT);
  json_decref(value);
  return failed ? FAIL_MEMORY(error) : STOKER_OK;
}

bool member_count(const json_t *object, const char *name, uint64_t limit, uint64_t *count) {
  const json_t *member = json_object_get(object, name);
  *count = json_integer_value(member);
  return json_is_integer(member) && json_integer_value(member) >= 0 && *count <= limit;
}

json_t *hash_to_json(uint64_t hash) {
  return json_sprintf("%016" PRIx64, hash);
}

bool parse_hash(const char *text, uint64_t *hash) {
  *hash = 0;
  for (int i = 0; text && i < HASH_DIGITS; i++) {
    bool is_decimal = text[i] >= '0' && text[i] <= '9';
    if (!is_decimal && (text[i] < 'a' || text[i] > 'f'))
      return false;
    *hash = *hash << 4 | (is_decimal ? text[i] - '0' : text[i] - 'a' + 10);
  }
  return text != NULL;
}
