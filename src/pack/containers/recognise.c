#include "pack/containers/recognise.h"

#include <ctype.h>
#include <fnmatch.h>

#include "pack/containers/formats.h"
#include "pack/containers/ranges.h"
#include "pack/containers/tar.h"
#include "pack/containers/zip.h"

static volume_kind kind_by_content(const volume *volume, byte_span head) {
  if (tfrecord_matches(head))
    return KIND_TFRECORD;
  if (tar_matches(head))
    return KIND_TAR;
  if (zip_matches(head))
    return KIND_ZIP;
  if (bson_matches(head))
    return KIND_BSON;
  volume_kind kind = idx_kind(head);
  return kind != KIND_UNKNOWN ? kind : cifar_kind(volume, head);
}

static stoker_status read_kind(volume *volume, byte_buffer *head, stoker_error *error) {
  stoker_status status = volume_read_head(volume, HEAD_SIZE, head, error);
  volume->kind = kind_by_content(volume, (byte_span){head->data, head->size});
  /* Whoever reads it will meet the damage again. */
  return status == STOKER_ERROR_CORRUPT ? STOKER_OK : status;
}

static stoker_status recognise(shelf *files, volume *volume, byte_buffer *head,
                               stoker_error *error) {
  TRY(read_kind(volume, head, error));
  volume_packing packing = packing_of((byte_span){head->data, head->size});
  if (volume->kind != KIND_UNKNOWN || packing == PACKING_NONE)
    return STOKER_OK;
  /* A stream undoes one compression, so a gzipped file in a zip is taken out of that. */
  TRY(shelf_inflate(files, volume, error));
  volume->packing = packing;
  return read_kind(volume, head, error);
}

static bool differ_only_in_digits(const char *first, const char *second) {
  for (; *first && *second; first++, second++)
    if (*first != *second && !(isdigit((unsigned char)*first) && isdigit((unsigned char)*second)))
      return false;
  return *first == *second;
}

static volume_kind kind_by_name(const volume *unknown, const shelf *known) {
  static const struct {
    const char *pattern;
    volume_kind kind;
  } NAMES[] = {{"*.zip", KIND_ZIP},
               {"*.tar", KIND_TAR},
               {"*.tgz", KIND_TAR},
               {"*.tar.gz", KIND_TAR},
               {"*.tar.[bxz][zs]*", KIND_TAR},
               {"*.tfrec", KIND_TFRECORD},
               {"*.tfrecord", KIND_TFRECORD},
               {"*.tfrecords", KIND_TFRECORD},
               {"*.tfrecord.gz", KIND_TFRECORD},
               {"*.bson", KIND_BSON},
               {"*idx3-ubyte", KIND_IDX},
               {"*idx3-ubyte.gz", KIND_IDX},
               {"*idx1-ubyte", KIND_IDX_LABELS},
               {"*idx1-ubyte.gz", KIND_IDX_LABELS},
               {"data_batch_?.bin", KIND_CIFAR10},
               {"test_batch.bin", KIND_CIFAR10}};
  const char *table = known->request->options->labels;
  if (table && text_ends_with(table, volume_file_name(unknown)))
    return KIND_TABLE;
  for (size_t i = 0; i < COUNT_OF(NAMES); i++)
    if (fnmatch(NAMES[i].pattern, volume_file_name(unknown), FNM_CASEFOLD) == 0)
      return NAMES[i].kind;
  for (size_t i = 0; i < shelf_count(known); i++)
    if (differ_only_in_digits(unknown->name, shelf_volumes(known)[i].name))
      return shelf_volumes(known)[i].kind;
  return KIND_UNKNOWN;
}

/* One file stands for its whole series, which keeps `known` short among thousands of shards. */
static bool continues_series(const volume *file, const shelf *known) {
  enum { MOST_INTERLEAVED = 4 };
  for (size_t back = 1; back <= MIN(shelf_count(known), MOST_INTERLEAVED); back++)
    if (differ_only_in_digits(file->name, shelf_volumes(known)[shelf_count(known) - back].name))
      return true;
  return false;
}

/* Enough for most compressed files to give their heads too. */
static stoker_status fetch_start(void *context, uint64_t number, content *to, stoker_error *error) {
  enum { START_SIZE = 8 * HEAD_SIZE };
  const volume *file = &shelf_volumes(context)[number];
  return file->remote ? volume_fetch(file, file->start, START_SIZE, &to->bytes, error) : STOKER_OK;
}

static stoker_status recognise_each(shelf *files, ahead *starts, byte_buffer *head, shelf *known,
                                    stoker_error *error) {
  volume *volumes = shelf_volumes(files);
  for (size_t i = 0; i < shelf_count(files); i++) {
    TRY(report_progress_if_due(files->request->reporter, error));
    byte_span start;
    TRY(ahead_take(starts, i, &start, error));
    volumes[i].held = start;
    volumes[i].held_at = volumes[i].start;
    stoker_status status = recognise(files, &volumes[i], head, error);
    volumes[i].held = (byte_span){0};
    ahead_release(starts, i);
    TRY(status);
    if (volumes[i].kind != KIND_UNKNOWN && !continues_series(&volumes[i], known))
      TRY(buffer_append(&known->volumes, &volumes[i], sizeof *volumes, error));
  }
  for (size_t i = 0; i < shelf_count(files); i++)
    if (volumes[i].kind == KIND_UNKNOWN)
      volumes[i].kind = kind_by_name(&volumes[i], known);
  return STOKER_OK;
}

stoker_status recognise_all(shelf *files, stoker_error *error) {
  byte_buffer head = {0};
  shelf known = {.request = files->request};
  ahead_plan plan = {fetch_start, files, shelf_count(files),
                     .threads = shelf_has_remote(files) ? USUAL_REQUESTS : 0};
  ahead *starts;
  TRY(ahead_start(&plan, &starts, error));
  stoker_status status = recognise_each(files, starts, &head, &known, error);
  ahead_stop(starts);
  shelf_free(&known);
  buffer_free(&head);
  return status;
}
