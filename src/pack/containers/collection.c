#include "pack/containers/collection.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "pack/containers/file_splits.h"

enum { STATE_ALIGNMENT = 128 }; /* that of libbson's iterators */

typedef struct {
  source source;
  cursor cursor;
  const char *split;
  size_t next_file;
  uint64_t bytes, bytes_behind; /* of all its files, and of those that it has finished */
} split_source;

/* ---- Cursors ---- */

static void cursor_leave(cursor *cursor) {
  if (cursor->stream && cursor->collection->format->end)
    cursor->collection->format->end(cursor);
  stream_close(cursor->stream);
  free(cursor->state);
  buffer_free(&cursor->record);
  cursor->stream = NULL;
  cursor->state = NULL;
}

static stoker_status cursor_enter(cursor *cursor, volume *volume, stoker_error *error) {
  const record_format *format = cursor->collection->format;
  cursor->volume = volume;
  cursor->number = 0;
  size_t size = round_up(MAX(format->state_size, 1), STATE_ALIGNMENT);
  if (!(cursor->state = aligned_alloc(STATE_ALIGNMENT, size)))
    return FAIL_MEMORY(error);
  memset(cursor->state, 0, size);
  TRY(stream_open(volume, &cursor->stream, error));
  return format->begin ? format->begin(cursor, error) : STOKER_OK;
}

void cursor_make_key(const cursor *cursor, const char *extension, source_item *item) {
  bool has_others = shelf_count(&cursor->collection->files) > 1;
  snprintf(item->key, sizeof item->key, "%s%s%05" PRIu64 "%s",
           has_others ? cursor->volume->name : "", has_others ? "/" : "", cursor->number,
           extension);
}

stoker_status collection_survey(collection *collection,
                                stoker_status (*step)(cursor *cursor, stoker_error *error),
                                stoker_error *error) {
  for (size_t i = 0; i < shelf_count(&collection->files); i++) {
    cursor cursor = {.collection = collection};
    stoker_status status = cursor_enter(&cursor, &shelf_volumes(&collection->files)[i], error);
    for (; status == STOKER_OK && (status = step(&cursor, error)) == STOKER_OK; cursor.number++)
      status = report_progress_if_due(collection_reporter(collection), error);
    cursor.volume->records = cursor.number;
    cursor_leave(&cursor);
    if (status != STOKER_END)
      return status;
  }
  return STOKER_OK;
}

/* ---- Fields ---- */

size_t collection_add_field(collection *collection, stoker_field field) {
  collection->fields[collection->field_count] = field;
  return collection->field_count++;
}

/* Makes each line of the field's text a class, but for blank ones. */
static stoker_status list_classes(collection *collection, size_t field, stoker_error *error) {
  byte_buffer *list = &collection->class_lists[field];
  TRY(buffer_append(&collection->class_texts[field], "", 1, error));
  char *rest = (char *)collection->class_texts[field].data;
  for (char *line; (line = strsep(&rest, "\n"));) {
    for (size_t size = strlen(line); size && isspace((unsigned char)line[size - 1]);)
      line[--size] = '\0';
    if (*line)
      TRY(buffer_append(list, &line, sizeof line, error));
  }
  collection->fields[field].classes = (const char *const *)list->data;
  collection->fields[field].class_count = list->size / sizeof(char *);
  return STOKER_OK;
}

stoker_status collection_name_classes(collection *collection, size_t field, byte_span lines,
                                      stoker_error *error) {
  TRY(buffer_append(&collection->class_texts[field], lines.data, lines.size, error));
  return list_classes(collection, field, error);
}

stoker_status collection_number_classes(collection *collection, size_t field, size_t count,
                                        stoker_error *error) {
  for (size_t number = 0; number < count; number++) {
    char line[sizeof "18446744073709551615\n"];
    size_t size = snprintf(line, sizeof line, "%zu\n", number);
    TRY(buffer_append(&collection->class_texts[field], line, size, error));
  }
  return list_classes(collection, field, error);
}

/* ---- Sources ---- */

static void collection_release(collection *collection) {
  if (--collection->holders)
    return;
  for (size_t i = 0; i < MOST_FIELDS; i++) {
    buffer_free(&collection->class_texts[i]);
    buffer_free(&collection->class_lists[i]);
  }
  shelf_free(&collection->files);
  shelf_free(&collection->companions);
  free(collection->layout);
  free(collection);
}

static bool is_in_split(const volume *volume, const char *split) {
  return !*split || strcmp(split_of(volume->name), split) == 0;
}

static stoker_status enter_next_file(split_source *own, stoker_error *error) {
  const shelf *files = &own->cursor.collection->files;
  while (own->next_file < shelf_count(files)) {
    volume *volume = &shelf_volumes(files)[own->next_file++];
    if (is_in_split(volume, own->split))
      return cursor_enter(&own->cursor, volume, error);
  }
  return STOKER_END;
}

static stoker_status next_item(source *source, source_item *item, stoker_error *error) {
  split_source *own = (split_source *)source;
  cursor *cursor = &own->cursor;
  for (;;) {
    if (!cursor->stream) {
      stoker_status status = enter_next_file(own, error);
      /* That status would blame one item. */
      TRY(status == STOKER_ERROR_SOURCE ? STOKER_ERROR_CORRUPT : status);
    }
    stoker_status status = cursor->collection->format->next(cursor, item, error);
    if (status != STOKER_END) {
      cursor->number++;
      item->share = (double)(own->bytes_behind + stream_consumed(cursor->stream)) / own->bytes;
      return status;
    }
    own->bytes_behind += cursor->volume->size;
    cursor_leave(cursor);
  }
}

static stoker_status rewind_source(source *source, stoker_error *error) {
  (void)error;
  split_source *own = (split_source *)source;
  cursor_leave(&own->cursor);
  own->next_file = own->bytes_behind = 0;
  return STOKER_OK;
}

static void close_source(source *source) {
  split_source *own = (split_source *)source;
  cursor_leave(&own->cursor);
  collection_release(own->cursor.collection);
  free(own);
}

static stoker_status add_source(collection *collection, const char *split, source_set *sources,
                                stoker_error *error) {
  split_source *made = malloc(sizeof *made);
  if (!made)
    return FAIL_MEMORY(error);
  *made = (split_source){.source = {.fields = collection->fields,
                                    .field_count = collection->field_count,
                                    .next = next_item,
                                    .rewind = rewind_source,
                                    .close = close_source},
                         .cursor.collection = collection,
                         .split = split};
  collection->holders++;
  for (size_t i = 0; i < shelf_count(&collection->files); i++) {
    const volume *volume = &shelf_volumes(&collection->files)[i];
    if (is_in_split(volume, split)) {
      made->bytes += volume->size;
      made->source.count += (int64_t)volume->records;
    }
  }
  if (!made->source.count)
    made->source.count = -1;
  return source_set_add(sources, split, &made->source, error);
}

static stoker_status add_sources(collection *collection, source_set *sources, stoker_error *error) {
  split_list splits;
  TRY(shelf_find_splits(&collection->files, &splits, error));
  if (!(collection->layout = calloc(1, MAX(collection->format->layout_size, 1))))
    return FAIL_MEMORY(error);
  TRY(collection->format->survey(collection, error));
  for (size_t i = 0; i < splits.count; i++)
    TRY(add_source(collection, splits.names[i], sources, error));
  return STOKER_OK;
}

stoker_status collection_open(const record_format *format, shelf *files, shelf *companions,
                              source_set *sources, stoker_error *error) {
  collection *made = malloc(sizeof *made);
  if (!made)
    return FAIL_MEMORY(error);
  *made = (collection){.format = format,
                       .files = shelf_move(files),
                       .companions = shelf_move(companions),
                       .holders = 1};
  stoker_status status = add_sources(made, sources, error);
  collection_release(made);
  return status;
}
