/* MNIST's files: two zero bytes, a type, a rank, big-endian sizes, and then the elements. */
#include <inttypes.h>
#include <stdio.h>

#include "pack/containers/file_splits.h"
#include "pack/containers/formats.h"
#include "pack/containers/labels.h"
#include "pack/containers/member.h"

enum { TYPE_AT = 2, RANK_AT = 3, MAGIC_SIZE = 4, UNSIGNED_BYTE = 8, LAST_TYPE = 14 };
enum { LABELS_RANK = 1, GRAY_RANK = 3, COLOUR_RANK = 4, LONGEST_SIDE = UINT16_MAX };

typedef struct {
  uint32_t count, height, width, channels;
} idx_shape;

typedef struct {
  idx_shape shape;
  byte_buffer labels; /* empty if there are none */
} idx_file;

volume_kind idx_kind(byte_span head) {
  if (head.size < MAGIC_SIZE || load_u16(head.data) || head.data[TYPE_AT] < UNSIGNED_BYTE ||
      head.data[TYPE_AT] > LAST_TYPE)
    return KIND_UNKNOWN;
  int rank = head.data[RANK_AT];
  if (rank == LABELS_RANK)
    return KIND_IDX_LABELS;
  return rank == GRAY_RANK || rank == COLOUR_RANK ? KIND_IDX : KIND_UNKNOWN;
}

static stoker_status read_shape(const volume *volume, stream *from, idx_shape *shape,
                                stoker_error *error) {
  uint8_t magic[MAGIC_SIZE];
  TRY(stream_read_all(from, magic, sizeof magic, "its header", 0, error));
  if (idx_kind((byte_span){magic, sizeof magic}) != volume->kind)
    return DAMAGED(error, volume, 0, "it lacks the header of an IDX file");
  if (magic[TYPE_AT] != UNSIGNED_BYTE)
    return FAIL(error, STOKER_ERROR_SOURCE,
                "%s holds numbers that are not unsigned bytes. Read it in Python, and use "
                "stoker.Dataset.from_arrays.",
                volume->label);
  uint32_t sizes[COLOUR_RANK] = {1, 1, 1, 1};
  TRY(stream_read_all(from, sizes, magic[RANK_AT] * sizeof *sizes, "its header", 0, error));
  for (int i = 0; i < magic[RANK_AT]; i++)
    sizes[i] = __builtin_bswap32(sizes[i]);
  *shape = (idx_shape){sizes[0], sizes[1], sizes[2], sizes[3]};
  if (!shape->height || shape->height > LONGEST_SIDE || !shape->width ||
      shape->width > LONGEST_SIDE || (shape->channels != 1 && shape->channels != 3))
    return DAMAGED(error, volume, MAGIC_SIZE, "no picture is %" PRIu32 " x %" PRIu32 " x %" PRIu32,
                   shape->height, shape->width, shape->channels);
  return STOKER_OK;
}

/* Reading to the end also checks gzip's CRC. */
static stoker_status expect_end(const volume *volume, stream *from, stoker_error *error) {
  stoker_status status = stream_check_more(from, error);
  if (status == STOKER_OK)
    return DAMAGED(error, volume, stream_offset(from), "it goes on past what its header counts");
  return status == STOKER_END ? STOKER_OK : status;
}

/* ---- The labels ---- */

/* Steps over what differs between the names of an images file and its labels file. */
static const char *skip_role(const char *name) {
  static const char *const ROLES[] = {"images", "labels", "idx1", "idx3", "idx4", ".gz"};
  for (size_t i = 0; i < COUNT_OF(ROLES); i++)
    if (strncmp(name, ROLES[i], strlen(ROLES[i])) == 0)
      return skip_role(name + strlen(ROLES[i]));
  return name;
}

/* The first is compressed as the images are, and the second the other way. */
bool idx_labels_name(const volume *images, int number, char name[NAME_MAX + 1]) {
  static const char *const SWAPS[][2] = {{"images", "labels"}, {"idx3", "idx1"}, {"idx4", "idx1"}};
  const char *own = volume_file_name(images);
  bool has_gz = text_ends_with(own, ".gz");
  snprintf(name, NAME_MAX + 1, "%.*s%s", (int)(strlen(own) - (has_gz ? strlen(".gz") : 0)), own,
           has_gz == (number == 0) ? ".gz" : "");
  for (size_t i = 0; i < COUNT_OF(SWAPS); i++)
    for (char *role; (role = strstr(name, SWAPS[i][0]));)
      for (const char *letter = SWAPS[i][1]; *letter;)
        *role++ = *letter++;
  return number < 2 && strstr(name, "label");
}

static const volume *find_labels(const collection *collection, const volume *images) {
  for (size_t i = 0; i < shelf_count(&collection->companions); i++) {
    const volume *labels = &shelf_volumes(&collection->companions)[i];
    const char *first = skip_role(images->name), *second = skip_role(labels->name);
    for (; *first && *first == *second; second = skip_role(second + 1))
      first = skip_role(first + 1);
    if (*first == *second && labels->kind == KIND_IDX_LABELS)
      return labels;
  }
  return NULL;
}

static stoker_status read_labels(const cursor *cursor, const volume *labels, stream *from,
                                 stoker_error *error) {
  idx_file *file = cursor->state;
  idx_shape shape;
  TRY(read_shape(labels, from, &shape, error));
  if (shape.count != file->shape.count)
    return FAIL(error, STOKER_ERROR_SOURCE,
                "%s has %" PRIu32 " labels, but %s has %" PRIu32 " images. Download both again.",
                labels->label, shape.count, cursor->volume->name, file->shape.count);
  TRY(stream_append(from, &file->labels, shape.count, "the labels", stream_offset(from), error));
  return expect_end(labels, from, error);
}

static stoker_status begin(cursor *cursor, stoker_error *error) {
  TRY(read_shape(cursor->volume, cursor->stream, &((idx_file *)cursor->state)->shape, error));
  const volume *labels = find_labels(cursor->collection, cursor->volume);
  if (!labels)
    return STOKER_OK;
  stream *from;
  TRY(stream_open(labels, &from, error));
  stoker_status status = read_labels(cursor, labels, from, error);
  stream_close(from);
  return status;
}

static void end(cursor *cursor) {
  buffer_free(&((idx_file *)cursor->state)->labels);
}

/* ---- The images ---- */

static stoker_status survey_file(cursor *cursor, stoker_error *error) {
  const idx_file *file = cursor->state;
  collection *collection = cursor->collection;
  for (const volume *other = shelf_volumes(&collection->files); other < cursor->volume; other++)
    if (strcmp(split_of(other->name), split_of(cursor->volume->name)) == 0)
      return FAIL(error, STOKER_ERROR_SOURCE,
                  "%s and %s are two sets of images for one split. Give one images file.",
                  other->label, cursor->volume->name);
  if (!find_labels(collection, cursor->volume))
    report_warning(collection_reporter(collection),
                   "%s has no labels file beside it, so its images have no class",
                   cursor->volume->label);
  for (size_t i = 0; i < file->labels.size; i++)
    tally_number(collection->layout, file->labels.data[i]);
  stoker_field *image = &collection->fields[IMAGE_FIELD];
  image->channels = MAX(image->channels, (int32_t)file->shape.channels);
  cursor->number = file->shape.count;
  return STOKER_END;
}

static stoker_status survey(collection *collection, stoker_error *error) {
  collection_add_field(collection, (stoker_field){.name = "image", .type = STOKER_FIELD_IMAGE});
  collection_add_field(collection, (stoker_field){.name = "label", .type = STOKER_FIELD_CLASS});
  TRY(collection_survey(collection, survey_file, error));
  return labels_declare(collection, collection->layout, error);
}

static stoker_status next(cursor *cursor, source_item *item, stoker_error *error) {
  const idx_file *file = cursor->state;
  const idx_shape *shape = &file->shape;
  if (cursor->number == shape->count) {
    TRY(expect_end(cursor->volume, cursor->stream, error));
    return STOKER_END;
  }
  snprintf(item->key, sizeof item->key, "%05" PRIu64 ".png", cursor->number);
  cursor->record.size = 0;
  TRY(stream_append(cursor->stream, &cursor->record,
                    (size_t)shape->height * shape->width * shape->channels, "an image",
                    stream_offset(cursor->stream), error));
  TRY(item_copy(item, IMAGE_FIELD, (byte_span){cursor->record.data, cursor->record.size}, error));
  value_set_shape(&item->values[IMAGE_FIELD], shape->height, shape->width, shape->channels);
  if (file->labels.size)
    item->values[LABEL_FIELD].number = file->labels.data[cursor->number];
  return STOKER_OK;
}

const record_format idx_format = {.name = "IDX",
                                  .layout_size = sizeof(label_tally),
                                  .state_size = sizeof(idx_file),
                                  .survey = survey,
                                  .begin = begin,
                                  .end = end,
                                  .next = next};
