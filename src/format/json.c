#include "format/json.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

stoker_status check_json_size(uint64_t size, stoker_error *error) {
  if (size <= MAX_JSON_SIZE)
    return STOKER_OK;
  return FAIL(error, STOKER_ERROR_UNSUPPORTED,
              "the list of fields, classes and shards takes over %d MiB, which is the limit. Use "
              "fewer or shorter class names, or larger shards.",
              MAX_JSON_SIZE >> 20);
}

/* No string or number in the text is longer. */
static size_t longest_token(byte_span text) {
  size_t longest = 0, start = 0;
  for (size_t at = 0; at < text.size; at += 1 + (text.data[at] == '\\'))
    if (text.data[at] == '"') {
      longest = MAX(longest, at + 1 - start);
      start = at;
    }
  return MAX(longest, text.size - start) + 1;
}

/* If Jansson can't grow its buffer for tokens, it drops a character and goes on, or reads past the
 * end. So the text goes second in a list, after a string that makes the buffer large enough. With a
 * length that is a power of two, that one's closing quote needs no growth. */
static stoker_status pad(byte_span text, byte_buffer *padded, size_t *padding,
                         stoker_error *error) {
  size_t longest = longest_token(text);
  for (*padding = 16; *padding < longest;)
    *padding *= 2;
  TRY(buffer_reserve(padded, *padding + text.size + sizeof "[\"\",]", error));
  TRY(buffer_append(padded, "[\"", 2, error));
  memset(padded->data + padded->size, ' ', *padding);
  padded->size += *padding;
  TRY(buffer_append(padded, "\",", 2, error));
  TRY(buffer_append(padded, text.data, text.size, error));
  return buffer_append(padded, "]", 1, error);
}

static stoker_status parse_padded(byte_buffer padded, size_t padding, json_t **object,
                                  stoker_error *error) {
  json_error_t failure;
  errno = 0;
  json_t *list = json_loadb((char *)padded.data, padded.size, JSON_REJECT_DUPLICATES, &failure);
  /* Jansson reports most failed allocations as bad syntax. */
  if (!list)
    return errno == ENOMEM ? FAIL_MEMORY(error)
                           : FAIL(error, STOKER_ERROR_CORRUPT, "it is not JSON (%s)", failure.text);
  bool is_whole = json_string_length(json_array_get(list, 0)) == padding;
  if (is_whole && json_array_size(list) == 2 && json_is_object(json_array_get(list, 1)))
    *object = json_incref(json_array_get(list, 1));
  json_decref(list);
  if (!is_whole)
    return FAIL_MEMORY(error);
  return *object ? STOKER_OK : FAIL(error, STOKER_ERROR_CORRUPT, "it is not a JSON object");
}

stoker_status parse_json_object(byte_span text, json_t **object, stoker_error *error) {
  *object = NULL;
  TRY(check_json_size(text.size, error));
  byte_buffer padded = {0};
  size_t padding;
  stoker_status status = pad(text, &padded, &padding, error);
  if (status == STOKER_OK)
    status = parse_padded(padded, padding, object, error);
  buffer_free(&padded);
  return status;
}

/* A failure must last, since Jansson overlooks one in a member's name. */
typedef struct {
  byte_buffer *text;
  bool has_failed;
} json_output;

static int append_part(const char *part, size_t size, void *context) {
  json_output *output = context;
  output->has_failed |= buffer_append(output->text, part, size, NULL) != STOKER_OK;
  return output->has_failed ? -1 : 0;
}

stoker_status append_json(byte_buffer *text, json_t *value, stoker_error *error) {
  size_t start = text->size;
  bool failed =
      !value || json_dump_callback(value, append_part, &(json_output){text, false}, JSON_COMPACT);
  json_decref(value);
  return failed ? FAIL_MEMORY(error) : check_json_size(text->size - start + strlen("\n"), error);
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
