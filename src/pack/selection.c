#include "pack/selection.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/permutation.h"
#include "base/random.h"

/* Keeps the stored order unrelated to a loader's with the same seed. */
#define SHUFFLE_PURPOSE UINT64_C(0x6B636170)

/* So many items' contents tell apart two sources that have the same outline. */
enum { PROBES = 8 };

typedef struct {
  source source;
  source *whole;
  const source_request *request;
  uint64_t whole_count, first;
  uint64_t given; /* by a stream, since it was rewound */
} selection;

/* ---- Reading on the caller's thread ---- */

typedef struct {
  source_item item;
  uint64_t count, hash; /* of the items that were read */
} reading;

/* Reads up to `most` items, which with random access are `step` apart. */
static stoker_status read_items(const selection *own, uint64_t most, uint64_t step,
                                reading *reading, stoker_error *error) {
  source *whole = own->whole;
  source_item *item = &reading->item;
  if (!whole->get)
    TRY(whole->rewind(whole, error));
  for (; reading->count < most; reading->count++) {
    TRY(report_progress_if_due(own->request->reporter, error));
    TRY(item_clear(item, whole->fields, whole->field_count, &(content){0}, error));
    stoker_error cause;
    stoker_status status = whole->get ? whole->get(whole, reading->count * step, item, &cause)
                                      : whole->next(whole, item, &cause);
    if (status == STOKER_END)
      break;
    if (status != STOKER_OK && status != STOKER_ERROR_SOURCE)
      return FAIL(error, status, "%s", cause.message);
    uint64_t hash = item_hash(item, status == STOKER_OK ? whole->field_count : 0);
    reading->hash = hash_bytes(&hash, sizeof hash, reading->hash);
  }
  return STOKER_OK;
}

/* A source with no outline is read to its end, which also counts a stream. */
static stoker_status identify(selection *own, uint64_t *identity, stoker_error *error) {
  const source *whole = own->whole;
  uint64_t most = whole->get ? own->whole_count : UINT64_MAX;
  reading reading = {0};
  if (whole->outline) {
    most = MIN(most, PROBES);
    reading.hash = whole->outline(whole);
  }
  uint64_t step = whole->outline ? own->whole_count / MAX(most, 1) : 1;
  stoker_status status = read_items(own, most, step, &reading, error);
  item_free(&reading.item, whole->field_count);
  if (!whole->get)
    own->whole_count = reading.count;
  *identity = reading.hash;
  return status;
}

/* ---- The source ---- */

static stoker_status get_item(const source *source, uint64_t number, source_item *item,
                              stoker_error *error) {
  const selection *own = (const void *)source;
  const stoker_pack_options *options = own->request->options;
  number += own->first;
  if (options->shuffle)
    number = permute(random_key(options->seed, SHUFFLE_PURPOSE), own->whole_count, number);
  return own->whole->get(own->whole, number, item, error);
}

static stoker_status next_item(source *source, source_item *item, stoker_error *error) {
  selection *own = (void *)source;
  if (own->given++ == (uint64_t)source->count)
    return STOKER_END;
  stoker_status status = own->whole->next(own->whole, item, error);
  if (status == STOKER_END)
    return FAIL(error, STOKER_ERROR_IO, "%s changed while it was packed. Pack all parts again.",
                own->request->path);
  return status;
}

static stoker_status rewind_stream(source *source, stoker_error *error) {
  selection *own = (void *)source;
  own->given = 0;
  reading reading = {0};
  stoker_status status = read_items(own, own->first, 1, &reading, error);
  item_free(&reading.item, source->field_count);
  return status;
}

static void conclude(source *source, reporter *reporter) {
  const selection *own = (const void *)source;
  if (own->whole->conclude)
    own->whole->conclude(own->whole, reporter);
}

static void close_selection(source *source) {
  selection *own = (void *)source;
  own->whole->close(own->whole);
  free(own);
}

/* The items in the first `parts` parts. */
static uint64_t items_before(uint64_t count, uint64_t parts, uint64_t part_count) {
  return count / part_count * parts + count % part_count * parts / part_count;
}

stoker_status source_select(source **whole, const source_request *request, uint64_t *identity,
                            stoker_error *error) {
  const stoker_pack_options *options = request->options;
  if (!options->shuffle && !options->part)
    return STOKER_OK;
  selection *own = malloc(sizeof *own);
  if (!own)
    return FAIL_MEMORY(error);
  const source *from = *whole;
  /* What was skipped before any item was read counts once, in the first part. */
  *own = (selection){.source = {.fields = from->fields,
                                .field_count = from->field_count,
                                .count = from->count,
                                .skipped = options->part > 1 ? 0 : from->skipped,
                                .place = from->place,
                                .is_remote = from->is_remote,
                                .get = from->get ? get_item : NULL,
                                .next = next_item,
                                .rewind = rewind_stream,
                                .conclude = conclude,
                                .close = close_selection},
                     .whole = *whole,
                     .request = request,
                     .whole_count = from->count};
  *whole = &own->source;
  if (!options->part)
    return STOKER_OK;
  TRY(identify(own, identity, error));
  own->first = items_before(own->whole_count, options->part - 1, options->part_count);
  own->source.count =
      (int64_t)(items_before(own->whole_count, options->part, options->part_count) - own->first);
  return STOKER_OK;
}
