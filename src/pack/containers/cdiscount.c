/* Cdiscount's products: BSON documents of an `_id`, a `category_id` and some `imgs`. */
#include <bson/bson.h>
#include <inttypes.h>
#include <stdio.h>

#include "pack/containers/formats.h"
#include "pack/containers/labels.h"

/* MongoDB allows 16 MiB. */
enum { GROUP_FIELD = 2, SHORTEST_DOCUMENT = 5, LONGEST_DOCUMENT = 256 << 20 };

typedef struct {
  uint64_t start;
  int64_t id, category;
  bson_iter_t pictures;
  bool has_pictures; /* that are yet to be given, or may be */
  size_t given;
} product;

bool bson_matches(byte_span head) {
  static const char *const FIRST_KEYS[] = {"_id", "category_id", "imgs"};
  size_t key_at = sizeof(int32_t) + 1;
  for (size_t i = 0; i < COUNT_OF(FIRST_KEYS); i++) {
    size_t size = strlen(FIRST_KEYS[i]) + 1;
    if (head.size > key_at + size && memcmp(head.data + key_at, FIRST_KEYS[i], size) == 0)
      return load_u32(head.data) <= LONGEST_DOCUMENT;
  }
  return false;
}

static stoker_status survey(collection *collection, stoker_error *error) {
  (void)error;
  collection_add_field(collection, (stoker_field){.name = "image", .type = STOKER_FIELD_IMAGE});
  collection_add_field(collection, (stoker_field){.name = "label", .type = STOKER_FIELD_CLASS});
  collection_add_field(collection, (stoker_field){.name = "group", .type = STOKER_FIELD_INTEGER});
  return STOKER_OK;
}

static stoker_status read_document(cursor *cursor, uint64_t start, stoker_error *error) {
  byte_buffer *record = &cursor->record;
  record->size = 0;
  TRY(stream_append(cursor->stream, record, sizeof(int32_t), "a document", start, error));
  uint32_t size = load_u32(record->data);
  if (size > LONGEST_DOCUMENT)
    return DAMAGED(error, cursor->volume, start, "a document is over the limit of %d MiB",
                   LONGEST_DOCUMENT >> 20);
  if (size < SHORTEST_DOCUMENT)
    return DAMAGED(error, cursor->volume, start, "no BSON document has %" PRIu32 " bytes", size);
  return stream_append(cursor->stream, record, size - record->size, "a document", start, error);
}

static stoker_status malformed(const cursor *cursor, stoker_error *error) {
  return DAMAGED(error, cursor->volume, ((const product *)cursor->state)->start,
                 "the document there is not valid BSON");
}

static stoker_status foreign(const cursor *cursor, const char *lack, stoker_error *error) {
  return FAIL(error, STOKER_ERROR_UNSUPPORTED,
              "%s: the document at byte %" PRIu64 " %s. Only Cdiscount's layout of BSON is known: "
              "_id, category_id, and imgs with a picture each.",
              cursor->volume->label, ((const product *)cursor->state)->start, lack);
}

static bool holds_integer(const bson_iter_t *element) {
  return BSON_ITER_HOLDS_INT32(element) || BSON_ITER_HOLDS_INT64(element);
}

static stoker_status read_product(cursor *cursor, product *current, stoker_error *error) {
  TRY(stream_check_more(cursor->stream, error));
  *current = (product){.start = stream_offset(cursor->stream), .category = -1};
  TRY(read_document(cursor, current->start, error));
  bson_iter_t element;
  if (!bson_iter_init_from_data(&element, cursor->record.data, cursor->record.size))
    return malformed(cursor, error);
  bool has_id = false;
  while (bson_iter_next(&element)) {
    const char *key = bson_iter_key(&element);
    if (strcmp(key, "_id") == 0 && (has_id = holds_integer(&element))) {
      current->id = bson_iter_as_int64(&element);
    } else if (strcmp(key, "category_id") == 0 && !BSON_ITER_HOLDS_NULL(&element)) {
      if (!holds_integer(&element))
        return foreign(cursor, "has a category_id that is not an integer", error);
      current->category = bson_iter_as_int64(&element);
    } else if (strcmp(key, "imgs") == 0 && BSON_ITER_HOLDS_ARRAY(&element) &&
               !(current->has_pictures = bson_iter_recurse(&element, &current->pictures))) {
      return malformed(cursor, error);
    }
  }
  if (element.err_off)
    return malformed(cursor, error);
  if (!has_id)
    return foreign(cursor, "has no integer _id", error);
  return current->has_pictures ? STOKER_OK : foreign(cursor, "has no array imgs", error);
}

static stoker_status give_picture(cursor *cursor, const product *current, source_item *item,
                                  stoker_error *error) {
  bson_iter_t picture;
  if (!BSON_ITER_HOLDS_DOCUMENT(&current->pictures) ||
      !bson_iter_recurse(&current->pictures, &picture) || !bson_iter_find(&picture, "picture") ||
      !BSON_ITER_HOLDS_BINARY(&picture))
    return FAIL(error, STOKER_ERROR_SOURCE, "that entry of imgs has no binary picture");
  uint32_t size;
  const uint8_t *bytes;
  bson_iter_binary(&picture, NULL, &size, &bytes);
  item->values[GROUP_FIELD].number = current->id;
  TRY(item_copy(item, IMAGE_FIELD, (byte_span){bytes, size}, error));
  return label_from_number(cursor->collection, current->category, item, error);
}

static stoker_status next(cursor *cursor, source_item *item, stoker_error *error) {
  product *current = cursor->state;
  for (;;) {
    if (!current->has_pictures)
      TRY(read_product(cursor, current, error));
    current->has_pictures = bson_iter_next(&current->pictures);
    if (current->pictures.err_off)
      return malformed(cursor, error);
    if (current->has_pictures || !current->given)
      break;
  }
  snprintf(item->key, sizeof item->key, "%" PRId64 "-%zu.jpg", current->id, current->given++);
  if (!current->has_pictures)
    return FAIL(error, STOKER_ERROR_SOURCE, "the product has no pictures");
  return give_picture(cursor, current, item, error);
}

const record_format bson_format = {
    .name = "BSON", .state_size = sizeof(product), .survey = survey, .next = next};
