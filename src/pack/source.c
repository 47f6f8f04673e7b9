#include "pack/source.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "io/io.h"
#include "pack/lineage.h"

stoker_status item_clear(source_item *item, const stoker_field *fields, size_t field_count,
                         const content *budget, stoker_error *error) {
  item->key[0] = '\0';
  item->share = 0;
  if (!item->values)
    item->values = calloc(field_count, sizeof *item->values);
  if (!item->contents)
    item->contents = calloc(field_count, sizeof *item->contents);
  if (!item->origins)
    item->origins = calloc(field_count, sizeof *item->origins);
  if (!item->values || !item->contents || !item->origins)
    return FAIL_MEMORY(error);
  for (size_t i = 0; i < field_count; i++) {
    item->values[i] = (stoker_value){.number = fields[i].type == STOKER_FIELD_CLASS ? -1 : 0};
    item->contents[i] = (content){item->contents[i].bytes, budget->admit, budget->context};
    item->origins[i] = NULL;
  }
  return STOKER_OK;
}

void item_free(source_item *item, size_t field_count) {
  for (size_t i = 0; item->contents && i < field_count; i++)
    buffer_free(&item->contents[i].bytes);
  free(item->contents);
  free(item->values);
  free(item->origins);
  *item = (source_item){0};
}

uint64_t item_hash(const source_item *item, size_t field_count) {
  uint64_t hash = hash_bytes(item->key, strlen(item->key), 0);
  for (const stoker_value *value = item->values; value < item->values + field_count; value++) {
    int64_t facts[] = {value->data != NULL, value->number,   value->height,
                       value->width,        value->channels, value->bits};
    hash = hash_bytes(facts, sizeof facts, hash);
    if (value->data)
      hash ^= hash_bytes(value->data, value->size, 0);
  }
  return hash;
}

stoker_status item_reserve(source_item *item, size_t field, size_t size, uint8_t **bytes,
                           stoker_error *error) {
  TRY(content_resize(&item->contents[field], size, error));
  item->values[field].data = *bytes = item->contents[field].bytes.data;
  item->values[field].size = size;
  return STOKER_OK;
}

stoker_status item_copy(source_item *item, size_t field, byte_span bytes, stoker_error *error) {
  uint8_t *copy;
  TRY(item_reserve(item, field, bytes.size, &copy, error));
  if (bytes.size)
    memcpy(copy, bytes.data, bytes.size);
  return STOKER_OK;
}

static stoker_status check_name(const source_set *set, const char *name, stoker_error *error) {
  if (set->count == MOST_SPLITS || strlen(name) >= SPLIT_NAME_SIZE)
    return FAIL(error, STOKER_ERROR_SOURCE,
                "the split \"%s\" is one too many, or has too long a name. Pack each by itself.",
                name);
  for (size_t i = 0; i < set->count; i++)
    if (strcmp(set->splits[i].name, name) == 0)
      return FAIL(error, STOKER_ERROR_SOURCE, "two splits are named \"%s\". Pack each by itself.",
                  name);
  return STOKER_OK;
}

stoker_status source_set_add(source_set *set, const char *name, source *source,
                             stoker_error *error) {
  stoker_status status = check_name(set, name, error);
  if (status != STOKER_OK) {
    source->close(source);
    return status;
  }
  snprintf(set->splits[set->count].name, SPLIT_NAME_SIZE, "%s", name);
  set->splits[set->count++].source = source;
  return STOKER_OK;
}

void source_set_free(source_set *set) {
  for (size_t i = 0; i < set->count; i++)
    set->splits[i].source->close(set->splits[i].source);
  set->count = 0;
}

stoker_status source_open_scratch(const source_request *request, int *descriptor,
                                  stoker_error *error) {
  bool is_local = !path_is_url(request->out);
  char *directory = is_local ? path_nearest(request->out) : NULL;
  io_file file = {.descriptor = -1};
  int failure = is_local && !directory ? ENOMEM : io_open_scratch(directory, &file);
  free(directory);
  /* A read-only output may hold this very data set, which takes the source to find out. */
  if (failure && is_local && io_open_scratch(NULL, &file) == 0)
    failure = 0;
  *descriptor = file.descriptor;
  return io_status(failure, "make a scratch file for", request->out, error);
}
