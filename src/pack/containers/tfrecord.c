/* TensorFlow's files. A record is its length, a tf.train.Example, and a checksum after each. */
#include <inttypes.h>
#include <stdio.h>

#include "pack/containers/crc32c.h"
#include "pack/containers/formats.h"
#include "pack/containers/labels.h"
#include "pack/containers/tf_roles.h"

#define CHECKSUM_OFFSET 0xA282EAD8u

enum { LENGTH_SIZE = 8, CRC_SIZE = 4, HEADER_SIZE = LENGTH_SIZE + CRC_SIZE, CRC_ROTATION = 15 };
enum { MASK_FIELD = 2, LONGEST_RECORD = INT32_MAX, LONGEST_SIDE = UINT16_MAX, MOST_CHANNELS = 4 };

typedef struct {
  tf_roles roles;
  label_tally tally;
  feature_kind label_kind;
  size_t fewest_labels, most_labels; /* in one record that has the feature */
  int32_t raw_channels;              /* the most in an image that comes as pixels */
  bool has_files, has_deep_masks;
} findings;

static bool checksum_holds(const uint8_t *bytes, size_t size) {
  uint32_t crc = crc32c((byte_span){bytes, size});
  return load_u32(bytes + size) ==
         (crc >> CRC_ROTATION | crc << (32 - CRC_ROTATION)) + CHECKSUM_OFFSET;
}

bool tfrecord_matches(byte_span head) {
  return head.size >= HEADER_SIZE && checksum_holds(head.data, LENGTH_SIZE);
}

static stoker_status read_record(cursor *cursor, byte_span *example, stoker_error *error) {
  TRY(stream_check_more(cursor->stream, error));
  uint64_t start = stream_offset(cursor->stream);
  uint8_t header[HEADER_SIZE];
  TRY(stream_read_all(cursor->stream, header, sizeof header, "a record", start, error));
  uint64_t size = load_u64(header);
  if (!checksum_holds(header, LENGTH_SIZE))
    return DAMAGED(error, cursor->volume, start, "the length of record %" PRIu64 " is not valid",
                   cursor->number);
  if (size > LONGEST_RECORD)
    return DAMAGED(error, cursor->volume, start, "record %" PRIu64 " is over the limit of 2 GiB",
                   cursor->number);
  cursor->record.size = 0;
  TRY(stream_append(cursor->stream, &cursor->record, size + CRC_SIZE, "a record", start, error));
  if (!checksum_holds(cursor->record.data, size))
    return DAMAGED(error, cursor->volume, start, "record %" PRIu64 " fails its checksum",
                   cursor->number);
  *example = (byte_span){cursor->record.data, size};
  return STOKER_OK;
}

static stoker_status not_an_example(const cursor *cursor, stoker_error *error) {
  return FAIL(error, STOKER_ERROR_UNSUPPORTED,
              "%s: record %" PRIu64 ", at byte %" PRIu64 ", is not a tf.train.Example. Read the "
              "records with TensorFlow, and add them to a stoker.Writer.",
              cursor->volume->label, cursor->number,
              stream_offset(cursor->stream) - cursor->record.size - HEADER_SIZE);
}

static stoker_status read_sample(cursor *cursor, tf_sample *sample, stoker_error *error) {
  byte_span example;
  TRY(read_record(cursor, &example, error));
  const findings *found = cursor->collection->layout;
  return tf_roles_read(&found->roles, example, sample) ? STOKER_OK : not_an_example(cursor, error);
}

/* The channels of an image that is bare pixels of the size that the record gives, and else 0. */
static int32_t raw_channels(const tf_sample *sample) {
  int64_t height = sample->of[ROLE_HEIGHT].number, width = sample->of[ROLE_WIDTH].number;
  byte_span image = sample->of[ROLE_IMAGE].bytes;
  if (height < 1 || height > LONGEST_SIDE || width < 1 || width > LONGEST_SIDE ||
      image.size % (height * width) || image.size / (height * width) > MOST_CHANNELS ||
      bytes_are_picture(image))
    return 0;
  return image.size / (height * width);
}

/* ---- The survey ---- */

static stoker_status note_first_record(cursor *cursor, stoker_error *error) {
  byte_span example;
  stoker_status status = read_record(cursor, &example, error);
  if (status == STOKER_END)
    report_warning(collection_reporter(cursor->collection), "%s has no records",
                   cursor->volume->label);
  TRY(status);
  findings *found = cursor->collection->layout;
  return tf_roles_note(&found->roles, example) ? STOKER_END : not_an_example(cursor, error);
}

static stoker_status survey_record(cursor *cursor, stoker_error *error) {
  findings *found = cursor->collection->layout;
  tf_sample sample;
  TRY(read_sample(cursor, &sample, error));
  int32_t channels = raw_channels(&sample);
  found->raw_channels = MAX(found->raw_channels, channels);
  found->has_files |= !channels;
  found->has_deep_masks |= mask_is_deep(sample.of[ROLE_MASK].bytes);

  const tf_feature *label = &sample.of[ROLE_LABEL];
  if (!label->count)
    return STOKER_OK;
  if (!found->label_kind) {
    found->label_kind = label->kind;
    found->fewest_labels = label->count;
  }
  found->fewest_labels = MIN(found->fewest_labels, label->count);
  found->most_labels = MAX(found->most_labels, label->count);
  if (label->kind == FEATURE_BYTES)
    tally_text(&found->tally, label->bytes);
  else if (label->kind == FEATURE_INT64)
    tally_number(&found->tally, label->number);
  return STOKER_OK;
}

static stoker_field label_field(const findings *found) {
  bool are_floats = found->label_kind == FEATURE_FLOAT, are_lists = found->most_labels > 1;
  if (!are_floats && !(are_lists && found->label_kind == FEATURE_INT64))
    return (stoker_field){.name = "label", .type = STOKER_FIELD_CLASS};
  int64_t length = found->fewest_labels == found->most_labels ? (int64_t)found->most_labels : -1;
  return (stoker_field){.name = "label",
                        .type = STOKER_FIELD_ARRAY,
                        .dtype = are_floats ? STOKER_DTYPE_FLOAT32 : STOKER_DTYPE_INT64,
                        .ndim = are_lists,
                        .shape = {are_lists ? length : 0}};
}

static stoker_status survey(collection *collection, stoker_error *error) {
  findings *found = collection->layout;
  TRY(collection_survey(collection, note_first_record, error));
  TRY(tf_roles_choose(&found->roles, collection->files.request, error));
  TRY(collection_survey(collection, survey_record, error));
  bool is_gray = !found->has_files && found->raw_channels == 1;
  collection_add_field(
      collection, (stoker_field){.name = "image", .type = STOKER_FIELD_IMAGE, .channels = is_gray});
  collection_add_field(collection, label_field(found));
  if (found->roles.names[ROLE_MASK])
    collection_add_field(collection, mask_field(found->has_deep_masks));
  if (collection->fields[LABEL_FIELD].type != STOKER_FIELD_CLASS)
    return STOKER_OK;
  return labels_declare(collection, &found->tally, error);
}

/* ---- Items ---- */

static void give_key(const cursor *cursor, const tf_feature *key, source_item *item) {
  if (key->kind == FEATURE_INT64 && key->count)
    snprintf(item->key, sizeof item->key, "%" PRId64, key->number);
  else if (key->bytes.size && key->bytes.size < sizeof item->key && key->bytes.data[0])
    snprintf(item->key, sizeof item->key, "%.*s", (int)key->bytes.size, key->bytes.data);
  else
    cursor_make_key(cursor, "", item);
}

static stoker_status give_label(const collection *collection, const tf_feature *label,
                                source_item *item, stoker_error *error) {
  if (!label->count)
    return STOKER_OK;
  if (label->kind != ((const findings *)collection->layout)->label_kind)
    return FAIL(error, STOKER_ERROR_SOURCE, "its label is of another type than the first record's");
  if (collection->fields[LABEL_FIELD].type == STOKER_FIELD_ARRAY) {
    uint8_t *numbers;
    size_t size = label->kind == FEATURE_FLOAT ? sizeof(float) : sizeof(int64_t);
    TRY(item_reserve(item, LABEL_FIELD, label->count * size, &numbers, error));
    tf_feature_numbers(label, numbers);
    return STOKER_OK;
  }
  if (label->count > 1)
    return FAIL(error, STOKER_ERROR_SOURCE, "its label is a list of %zu texts", label->count);
  return label->kind == FEATURE_BYTES ? label_from_text(collection, label->bytes, item, error)
                                      : label_from_number(collection, label->number, item, error);
}

static stoker_status next(cursor *cursor, source_item *item, stoker_error *error) {
  tf_sample sample;
  TRY(read_sample(cursor, &sample, error));
  give_key(cursor, &sample.of[ROLE_KEY], item);
  const tf_feature *image = &sample.of[ROLE_IMAGE], *mask = &sample.of[ROLE_MASK];
  if (image->kind != FEATURE_BYTES || image->count != 1)
    return FAIL(error, STOKER_ERROR_SOURCE, "its feature %s is not one string of bytes",
                ((const findings *)cursor->collection->layout)->roles.names[ROLE_IMAGE]);
  TRY(item_copy(item, IMAGE_FIELD, image->bytes, error));
  int32_t channels = raw_channels(&sample);
  if (channels)
    value_set_shape(&item->values[IMAGE_FIELD], sample.of[ROLE_HEIGHT].number,
                    sample.of[ROLE_WIDTH].number, channels);
  if (mask->bytes.size)
    TRY(item_copy(item, MASK_FIELD, mask->bytes, error));
  return give_label(cursor->collection, &sample.of[ROLE_LABEL], item, error);
}

const record_format tfrecord_format = {
    .name = "TFRecord", .layout_size = sizeof(findings), .survey = survey, .next = next};
