#include "pack/source.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "format/directory.h"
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

/* Not every file system has O_TMPFILE. Gives 0 or an errno value. */
static int open_nameless(const char *directory, int *descriptor) {
  if ((*descriptor = open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR)) >= 0)
    return 0;
  char *path = path_join(directory, TEMPORARY_PREFIX "XXXXXX");
  if (!path)
    return ENOMEM;
  int failure = (*descriptor = mkostemp(path, O_CLOEXEC)) < 0 ? errno : 0;
  if (!failure)
    unlink(path);
  free(path);
  return failure;
}

stoker_status source_open_scratch(const source_request *request, int *descriptor,
                                  stoker_error *error) {
  char *directory = path_nearest(request->out);
  int failure = directory ? open_nameless(directory, descriptor) : ENOMEM;
  free(directory);
  /* A read-only output may hold this very data set, which takes the source to find out. */
  const char *elsewhere = getenv("TMPDIR");
  if (failure && open_nameless(elsewhere ? elsewhere : P_tmpdir, descriptor) == 0)
    return STOKER_OK;
  return io_status(failure, "make a scratch file for", request->out, error);
}
