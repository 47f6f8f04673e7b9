/* Files of records in one format, which are read from start to end, one after another. A format
 * surveys them all for the fields and classes that their splits share, and then parses items. */
#ifndef STOKER_PACK_CONTAINERS_COLLECTION_H
#define STOKER_PACK_CONTAINERS_COLLECTION_H

#include "pack/containers/stream.h"

enum { MOST_FIELDS = 20, IMAGE_FIELD = 0, LABEL_FIELD = 1 };

typedef struct record_format record_format;

typedef struct {
  const record_format *format;
  shelf files;      /* of records */
  shelf companions; /* of labels and class names */
  stoker_field fields[MOST_FIELDS];
  size_t field_count;
  byte_buffer class_texts[MOST_FIELDS], class_lists[MOST_FIELDS];
  void *layout; /* the format's findings, zeroed at first */
  int holders;
} collection;

/* A place in one file. */
typedef struct {
  collection *collection;
  volume *volume;
  stream *stream;
  uint64_t number; /* of the next item */
  byte_buffer record;
  void *state; /* the format's, zeroed for each file */
} cursor;

struct record_format {
  const char *name;
  size_t layout_size, state_size;
  /* Adds the fields, and sets each volume's `records` if it learns them. */
  stoker_status (*survey)(collection *collection, stoker_error *error);
  /* Optional. `end` also follows a `begin` that failed. */
  stoker_status (*begin)(cursor *cursor, stoker_error *error);
  void (*end)(cursor *cursor);
  /* As a source's `next`, with STOKER_END at the end of the file. */
  stoker_status (*next)(cursor *cursor, source_item *item, stoker_error *error);
};

/* Takes over both shelves, and adds a source for each split. */
stoker_status collection_open(const record_format *format, shelf *files, shelf *companions,
                              source_set *sources, stoker_error *error);

/* Calls `step` for each file until it gives STOKER_END, and takes the calls for its `records`. */
stoker_status collection_survey(collection *collection,
                                stoker_status (*step)(cursor *cursor, stoker_error *error),
                                stoker_error *error);

/* There must be room. Gives the field's number. */
size_t collection_add_field(collection *collection, stoker_field field);

/* Each gives a class field all its classes: the lines of a text, or the numbers from 0. */
stoker_status collection_name_classes(collection *collection, size_t field, byte_span lines,
                                      stoker_error *error);
stoker_status collection_number_classes(collection *collection, size_t field, size_t count,
                                        stoker_error *error);

static inline reporter *collection_reporter(const collection *collection) {
  return collection->files.request->reporter;
}

/* A key for an item that has no name: its number, after the file's name if there are several. */
void cursor_make_key(const cursor *cursor, const char *extension, source_item *item);

#endif
