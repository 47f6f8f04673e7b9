/* What the packer packs: a source declares its fields, and gives items, which become records. Put a
 * `source` first in a struct of your own, and fill in either `get` or `next`. */
#ifndef STOKER_PACK_SOURCE_H
#define STOKER_PACK_SOURCE_H

#include <stdbool.h>

#include "pack/remote_files.h"
#include "pack/reporter.h"

/* Each worker has one. Before a source fills it, the key is empty, and the values are zeros but for
 * the -1 of a class. */
typedef struct {
  char key[STOKER_KEY_SIZE];
  /* One for each field, as for stoker_writer_add. Their data is in `contents`, or else stays
   * unchanged until the source is closed. */
  stoker_value *values;
  content *contents; /* one for each field */
  double share;      /* optional, from `next`: how much of the stream lies behind, from 0 to 1 */
  /* Optional, for messages: where each field's value came from, if the key doesn't say. */
  const char **origins;
} source_item;

/* Gets an item ready to be filled. It starts as all zeros. Its contents get this budget. */
stoker_status item_clear(source_item *item, const stoker_field *fields, size_t field_count,
                         const content *budget, stoker_error *error);
void item_free(source_item *item, size_t field_count);

/* A hash of its key and of its first `field_count` values. */
uint64_t item_hash(const source_item *item, size_t field_count);

/* Points the field's value at `size` bytes of the item's own, for the caller to fill. */
stoker_status item_reserve(source_item *item, size_t field, size_t size, uint8_t **bytes,
                           stoker_error *error);

/* Points the field's value at a copy of `bytes`. */
stoker_status item_copy(source_item *item, size_t field, byte_span bytes, stoker_error *error);

/* `get` and `next` run on the workers, so they must not use the reporter. If only the item is at
 * fault, they set its key, give STOKER_ERROR_SOURCE with the cause alone, and are asked for the one
 * after: it is then named and skipped, or fails a strict run. Any other failure ends the run, with
 * its message as it is. */
typedef struct source source;

struct source {
  /* They last until it is closed. Classes that come by name are sorted after those declared here:
   * by value if all are whole numbers, and else by code point. */
  const stoker_field *fields;
  size_t field_count;
  int64_t count;   /* of items. With `next` it may be -1, for unknown, and only serves progress */
  int64_t skipped; /* optional: files that were reported as unusable while it was opened */
  const char
      *place; /* optional: what keys are relative to in messages, if not the request's path */

  bool is_remote; /* `get` waits on a server, so many should run at once */

  /* Gives any item, on many threads at once. */
  stoker_status (*get)(const source *source, uint64_t number, source_item *item,
                       stoker_error *error);

  /* Gives the next item, or STOKER_END, on one thread at a time. To be shuffled, such a stream is
   * first copied to a scratch file. */
  stoker_status (*next)(source *source, source_item *item, stoker_error *error);

  /* Needed with `next`, and called before each pass, the first too. A run that finds a data set at
   * its output makes one pass to compare, and may make another to pack. */
  stoker_status (*rewind)(source *source, stoker_error *error);

  /* Optional, with `get`. A hash of what is known of all the items without reading them, such as
   * their keys and labels. It saves each --part from reading the whole source. */
  uint64_t (*outline)(const source *source);

  /* Optional. Gives warnings that sum up, on the caller's thread, after a pass that packed. */
  void (*conclude)(source *source, reporter *reporter);

  void (*close)(source *source);
};

enum { MOST_SPLITS = 16, SPLIT_NAME_SIZE = 32 };

/* What one path holds: one source with an empty name, or several that are packed as OUT/<name>,
 * with one class list. They have the same fields. All zeros is an empty set. */
typedef struct {
  size_t count;
  struct {
    char name[SPLIT_NAME_SIZE];
    source *source;
  } splits[MOST_SPLITS];
} source_set;

/* The set owns the source, also after a failure. */
stoker_status source_set_add(source_set *set, const char *name, source *source,
                             stoker_error *error);

void source_set_free(source_set *set);

/* For those who open a source, which they do on the caller's thread. It outlives the source. */
typedef struct {
  const char *path, *out;
  const stoker_pack_options *options;
  reporter *reporter;   /* for warnings, and report_progress_if_due in anything long */
  remote_files *remote; /* may be NULL, unless a path is a URL */
} source_request;

/* Opens a file with no name, to read and write, on the disk that will hold the output or, if that
 * is a URL, in TMPDIR. */
stoker_status source_open_scratch(const source_request *request, int *descriptor,
                                  stoker_error *error);

#endif
