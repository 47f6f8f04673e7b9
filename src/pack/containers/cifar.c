/* CIFAR's binary files: a label, which in CIFAR-100 follows a coarse one, and three planes. */
#include <inttypes.h>

#include "pack/containers/formats.h"
#include "pack/containers/member.h"
#include "pack/text.h"

enum { SIDE = 32, PLANE = SIDE * SIDE, CHANNELS = 3, PIXEL_BYTES = CHANNELS * PLANE };
enum { COARSE_FIELD = 2, MOST_LABELS = 2, PICKLE_MARK = 0x80, LAST_PICKLE_PROTOCOL = 5 };

typedef struct {
  size_t count; /* of labels, which are in a record's order */
  struct {
    size_t field;
    int classes;
    const char *names_file;
  } labels[MOST_LABELS];
} variant;

static const variant CIFAR10 = {1, {{LABEL_FIELD, 10, "batches.meta.txt"}}};
static const variant CIFAR100 = {
    2, {{COARSE_FIELD, 20, "coarse_label_names.txt"}, {LABEL_FIELD, 100, "fine_label_names.txt"}}};

static const variant *variant_of(volume_kind kind) {
  return kind == KIND_CIFAR10 ? &CIFAR10 : &CIFAR100;
}

/* ---- Recognising ---- */

static bool labels_fit(const variant *variant, const uint8_t *record) {
  for (size_t i = 0; i < variant->count; i++)
    if (record[i] >= variant->labels[i].classes)
      return false;
  return true;
}

static bool head_fits(const variant *variant, byte_span head) {
  size_t stride = variant->count + PIXEL_BYTES;
  for (size_t at = 0; at + stride <= head.size; at += stride)
    if (!labels_fit(variant, head.data + at))
      return false;
  return head.size >= stride;
}

static bool is_pickle(byte_span head) {
  static const char *const KEYS[] = {"batch_label", "filenames", "label_names", "labels", "numpy"};
  if (head.size < 2 || head.data[0] != PICKLE_MARK || head.data[1] > LAST_PICKLE_PROTOCOL)
    return false;
  for (size_t i = 0; i < COUNT_OF(KEYS); i++)
    if (memmem(head.data, head.size, KEYS[i], strlen(KEYS[i])))
      return true;
  return false;
}

/* The files have no signature. A size that isn't whole records, or isn't known, needs the name. */
volume_kind cifar_kind(const volume *volume, byte_span head) {
  if (is_pickle(head))
    return KIND_CIFAR_PICKLE;
  uint64_t size = head.size < HEAD_SIZE ? head.size : volume->size;
  bool is_size_known = head.size < HEAD_SIZE || volume->packing == PACKING_NONE;
  bool is_named = text_ends_with(volume->name, ".bin") || text_ends_with(volume->name, ".bin.gz");
  volume_kind likely = KIND_UNKNOWN;
  for (volume_kind kind = KIND_CIFAR10; kind <= KIND_CIFAR100; kind++) {
    const variant *variant = variant_of(kind);
    for (size_t i = 0; i < variant->count; i++)
      if (text_ends_with(volume->name, variant->labels[i].names_file))
        return KIND_CIFAR_NAMES;
    if (!head_fits(variant, head))
      continue;
    if (is_size_known && size % (variant->count + PIXEL_BYTES) == 0)
      return kind;
    if (is_named && likely == KIND_UNKNOWN)
      likely = kind;
  }
  return likely;
}

const char *cifar_names_file(volume_kind kind, size_t number) {
  bool has_it = (kind == KIND_CIFAR10 || kind == KIND_CIFAR100) && number < variant_of(kind)->count;
  return has_it ? variant_of(kind)->labels[number].names_file : NULL;
}

/* ---- Reading ---- */

static stoker_status read_names(collection *collection, const volume *names, size_t field,
                                size_t count, stoker_error *error) {
  byte_buffer text = {0};
  stoker_status status = volume_read_head(names, HEAD_SIZE, &text, error);
  if (status == STOKER_OK)
    status = collection_name_classes(collection, field, (byte_span){text.data, text.size}, error);
  bool is_text = text_is_utf8((byte_span){text.data, text.size});
  buffer_free(&text);
  if (status == STOKER_OK && (!is_text || collection->fields[field].class_count != count))
    return FAIL(error, STOKER_ERROR_SOURCE,
                "%s should have %zu names, one on each line. Download it again, or remove it to "
                "have the classes go by their numbers.",
                names->label, count);
  return status;
}

static stoker_status add_classes(collection *collection, const variant *variant, size_t label,
                                 stoker_error *error) {
  size_t field = variant->labels[label].field, count = variant->labels[label].classes;
  for (size_t i = 0; i < shelf_count(&collection->companions); i++) {
    const volume *names = &shelf_volumes(&collection->companions)[i];
    if (text_ends_with(names->name, variant->labels[label].names_file))
      return read_names(collection, names, field, count, error);
  }
  return collection_number_classes(collection, field, count, error);
}

static stoker_status survey(collection *collection, stoker_error *error) {
  volume *files = shelf_volumes(&collection->files);
  const variant *variant = variant_of(files->kind);
  for (size_t i = 0; i < shelf_count(&collection->files) && files->packing == PACKING_NONE; i++)
    files[i].records = files[i].size / (variant->count + PIXEL_BYTES);
  collection_add_field(collection, (stoker_field){.name = "image", .type = STOKER_FIELD_IMAGE});
  collection_add_field(collection, (stoker_field){.name = "label", .type = STOKER_FIELD_CLASS});
  if (variant == &CIFAR100)
    collection_add_field(collection,
                         (stoker_field){.name = "coarse_label", .type = STOKER_FIELD_CLASS});
  for (size_t i = 0; i < variant->count; i++)
    TRY(add_classes(collection, variant, i, error));
  return STOKER_OK;
}

static stoker_status next(cursor *cursor, source_item *item, stoker_error *error) {
  const variant *variant = variant_of(cursor->volume->kind);
  TRY(stream_check_more(cursor->stream, error));
  uint64_t start = stream_offset(cursor->stream);
  uint8_t record[MOST_LABELS + PIXEL_BYTES], *pixels;
  TRY(stream_read_all(cursor->stream, record, variant->count + PIXEL_BYTES, "a record", start,
                      error));
  if (!labels_fit(variant, record))
    return DAMAGED(error, cursor->volume, start, "the label of record %" PRIu64 " is too large",
                   cursor->number);
  cursor_make_key(cursor, ".png", item);
  for (size_t i = 0; i < variant->count; i++)
    item->values[variant->labels[i].field].number = record[i];
  TRY(item_reserve(item, IMAGE_FIELD, PIXEL_BYTES, &pixels, error));
  for (size_t pixel = 0; pixel < PLANE; pixel++)
    for (size_t channel = 0; channel < CHANNELS; channel++)
      pixels[pixel * CHANNELS + channel] = record[variant->count + channel * PLANE + pixel];
  value_set_shape(&item->values[IMAGE_FIELD], SIDE, SIDE, CHANNELS);
  return STOKER_OK;
}

const record_format cifar_format = {.name = "CIFAR", .survey = survey, .next = next};
