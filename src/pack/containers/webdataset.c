/* Tars in which the neighbours whose names agree up to the first dot are one sample. */
#include <inttypes.h>
#include <stdio.h>

#include "pack/containers/formats.h"
#include "pack/containers/labels.h"
#include "pack/containers/npy.h"
#include "pack/containers/tar.h"
#include "pack/containers/webdataset_names.h"
#include "pack/file_names.h"
#include "pack/text.h"

enum { MOST_EXTRAS = 16, EXTENSION_SIZE = 64, LARGEST_MEMBER = INT32_MAX };

typedef struct {
  char extension[EXTENSION_SIZE];
  stoker_field field;
} extra;

typedef struct {
  label_tally tally;
  bool has_masks, has_deep_masks;
  extra extras[MOST_EXTRAS];
  size_t extra_count, first_extra_field;
  uint64_t left_out; /* members that have no field */
  stoker_error first_left_out;
  examples extra_images;
} findings;

typedef struct {
  tar_reader *tar;
  archive_member member;
  bool has_member; /* that belongs to the next sample */
  char key[STOKER_KEY_SIZE];
  bool has_role[PART_EXTRA], has_extra[MOST_EXTRAS]; /* in this sample, so far */
} shard;

/* ---- Going through a shard ---- */

static stoker_status begin(cursor *cursor, stoker_error *error) {
  bool is_survey = !cursor->collection->field_count;
  return tar_open(cursor->volume, cursor->stream,
                  is_survey ? collection_reporter(cursor->collection) : NULL,
                  &((shard *)cursor->state)->tar, error);
}

static void end(cursor *cursor) {
  tar_close(((shard *)cursor->state)->tar);
}

/* Moves to the sample's next member. STOKER_END if there is none, or it starts the next sample. */
static stoker_status next_member(shard *shard, stoker_error *error) {
  shard->has_member = false;
  do
    TRY(tar_next(shard->tar, &shard->member, error));
  while (!extension_of(&shard->member));
  shard->has_member = take_key(&shard->member, shard->key);
  return shard->has_member ? STOKER_END : STOKER_OK;
}

/* Calls `take` for each member of the next sample. If it blames one, so does the result. */
static stoker_status read_sample(cursor *cursor, member_visitor take, void *context,
                                 stoker_error *error) {
  shard *shard = cursor->state;
  stoker_status status = cursor->number ? STOKER_END : next_member(shard, error),
                verdict = STOKER_OK;
  if (!shard->has_member)
    return status;
  memset(shard->has_role, 0, sizeof shard->has_role);
  memset(shard->has_extra, 0, sizeof shard->has_extra);
  do {
    if (verdict == STOKER_OK)
      verdict = take(context, &shard->member, error);
    if (verdict != STOKER_OK && verdict != STOKER_ERROR_SOURCE)
      return verdict;
  } while ((status = next_member(shard, error)) == STOKER_OK);
  return status == STOKER_END ? verdict : status;
}

/* Reads at most `limit` bytes. Its size may be a lie, so the room grows as they come. */
static stoker_status read_member(cursor *cursor, uint64_t limit, byte_span *bytes,
                                 stoker_error *error) {
  enum { STEP = 16 << 20 };
  shard *shard = cursor->state;
  byte_buffer *record = &cursor->record;
  size_t size = MIN(shard->member.size, limit);
  record->size = 0;
  do {
    size_t step = MIN(size - record->size, STEP);
    TRY(buffer_reserve(record, record->size + step, error));
    TRY(tar_read(shard->tar, record->data + record->size, step, error));
    record->size += step;
  } while (record->size < size);
  *bytes = (byte_span){record->data, size};
  return STOKER_OK;
}

static size_t find_extra(const findings *found, const char *extension) {
  size_t at = 0;
  while (at < found->extra_count && strcmp(found->extras[at].extension, extension) != 0)
    at++;
  return at;
}

/* A sample's second image or mask is an extra. */
static part_role claim_role(shard *shard, const char *extension) {
  part_role role = role_of(extension);
  if (role == PART_EXTRA || shard->has_role[role])
    return PART_EXTRA;
  shard->has_role[role] = true;
  return role;
}

/* ---- The survey ---- */

/* Arrays that differ in more than their first size, and texts that aren't UTF-8, stay bytes. */
static void widen(stoker_field *field, byte_span bytes, bool is_first) {
  stoker_field array = *field;
  byte_span elements;
  bool fits =
      field->type == STOKER_FIELD_TEXT ? text_is_utf8(bytes) : npy_parse(bytes, &array, &elements);
  if (is_first)
    *field = array;
  if (array.shape[0] != field->shape[0])
    array.shape[0] = field->shape[0] = -1;
  for (int i = 1; i < array.ndim; i++)
    fits &= array.shape[i] > 0 && array.shape[i] == field->shape[i];
  if (!fits || array.dtype != field->dtype || array.ndim != field->ndim)
    *field = (stoker_field){.name = field->name, .type = STOKER_FIELD_BYTES};
  else if (field->ndim && !field->shape[0])
    field->shape[0] = -1;
}

static stoker_status survey_extra(cursor *cursor, const char *extension, stoker_error *error) {
  findings *found = cursor->collection->layout;
  shard *shard = cursor->state;
  size_t at = find_extra(found, extension), size = strlen(extension);
  bool is_new = at == found->extra_count;
  if (at == MOST_EXTRAS || shard->has_extra[at] || !size || size >= EXTENSION_SIZE ||
      !text_is_utf8((byte_span){(const uint8_t *)extension, size}) || is_reserved_name(extension)) {
    if (!found->left_out++)
      error_write(&found->first_left_out, "%s/%s", cursor->volume->label, shard->member.path);
    return STOKER_OK;
  }
  shard->has_extra[at] = true;
  extra *extra = &found->extras[at];
  if (is_new) {
    found->extra_count++;
    memcpy(extra->extension, extension, size);
    extra->field.name = extra->extension;
    extra->field.type = extra_type(extension);
  }
  if (extra->field.type == STOKER_FIELD_BYTES)
    return STOKER_OK;
  byte_span bytes;
  TRY(read_member(cursor, LARGEST_MEMBER, &bytes, error));
  widen(&extra->field, bytes, is_new);
  return STOKER_OK;
}

static stoker_status survey_member(void *context, const archive_member *member,
                                   stoker_error *error) {
  cursor *cursor = context;
  findings *found = cursor->collection->layout;
  if (member->type != MEMBER_FILE || member->size > LARGEST_MEMBER)
    return STOKER_OK;
  byte_span bytes;
  switch (claim_role(cursor->state, extension_of(member))) {
  case PART_CLASS:
    TRY(read_member(cursor, LARGEST_MEMBER, &bytes, error));
    tally_text(&found->tally, bytes);
    return STOKER_OK;
  case PART_MASK:
    TRY(read_member(cursor, MASK_HEAD_SIZE, &bytes, error));
    found->has_masks = true;
    found->has_deep_masks |= mask_is_deep(bytes);
    return STOKER_OK;
  case PART_EXTRA:
    if (name_claims_image(member->path))
      examples_add(&found->extra_images, "%s", path_without_dots(member->path));
    return survey_extra(cursor, extension_of(member), error);
  default:
    return STOKER_OK;
  }
}

static stoker_status survey_sample(cursor *cursor, stoker_error *error) {
  return read_sample(cursor, survey_member, cursor, error);
}

static stoker_status survey(collection *collection, stoker_error *error) {
  findings *found = collection->layout;
  TRY(collection_survey(collection, survey_sample, error));
  collection_add_field(collection, (stoker_field){.name = "image", .type = STOKER_FIELD_IMAGE});
  collection_add_field(collection, (stoker_field){.name = "label", .type = STOKER_FIELD_CLASS});
  if (found->has_masks)
    collection_add_field(collection, mask_field(found->has_deep_masks));
  found->first_extra_field = collection->field_count;
  for (size_t i = 0; i < found->extra_count; i++)
    collection_add_field(collection, found->extras[i].field);
  if (found->extra_images.count)
    report_warning(collection_reporter(collection),
                   "a WebDataset sample has one image, so %zu other%s can only be fields of bytes: "
                   "%s. To make each a record, unpack the tars first.",
                   found->extra_images.count, plural(found->extra_images.count, "s"),
                   examples_text(&found->extra_images));
  if (found->left_out)
    report_warning(collection_reporter(collection),
                   "%" PRIu64 " members, such as %s, are not packed: their extension is repeated "
                   "in the sample, can't name a field, or is beyond the first %d",
                   found->left_out, found->first_left_out.message, MOST_EXTRAS);
  return labels_declare(collection, &found->tally, error);
}

/* ---- Items ---- */

typedef struct {
  cursor *cursor;
  source_item *item;
} filling;

static stoker_status give_extra(const filling *filling, const char *extension, byte_span bytes,
                                stoker_error *error) {
  const findings *found = filling->cursor->collection->layout;
  shard *shard = filling->cursor->state;
  size_t at = find_extra(found, extension);
  if (at == found->extra_count || shard->has_extra[at])
    return STOKER_OK;
  shard->has_extra[at] = true;
  if (found->extras[at].field.type == STOKER_FIELD_ARRAY &&
      !npy_parse(bytes, &(stoker_field){0}, &bytes))
    return FAIL(error, STOKER_ERROR_SOURCE, "its .%s is not an array", extension);
  return item_copy(filling->item, found->first_extra_field + at, bytes, error);
}

static stoker_status give_member(void *context, const archive_member *member, stoker_error *error) {
  const filling *filling = context;
  const collection *collection = filling->cursor->collection;
  source_item *item = filling->item;
  const char *extension = extension_of(member), *obstacle = member_obstacle(member->type);
  part_role role = claim_role(filling->cursor->state, extension);
  if (!obstacle)
    obstacle = member->size > LARGEST_MEMBER ? "it has over 2 GiB" : path_danger(member->path);
  if (role == PART_IMAGE || obstacle || !*item->key)
    snprintf(item->key, sizeof item->key, "%s", path_without_dots(member->path));
  if (obstacle)
    return FAIL(error, STOKER_ERROR_SOURCE, "%s", obstacle);
  byte_span bytes;
  TRY(read_member(filling->cursor, LARGEST_MEMBER, &bytes, error));
  switch (role) {
  case PART_IMAGE:
    return item_copy(item, IMAGE_FIELD, bytes, error);
  case PART_CLASS:
    return label_from_text(collection, bytes, item, error);
  case PART_MASK:
    if (!((const findings *)collection->layout)->has_masks)
      return FAIL(error, STOKER_ERROR_SOURCE, "its shard has changed since the start");
    return item_copy(item, LABEL_FIELD + 1, bytes, error);
  default:
    return give_extra(filling, extension, bytes, error);
  }
}

static stoker_status next(cursor *cursor, source_item *item, stoker_error *error) {
  TRY(read_sample(cursor, give_member, &(filling){cursor, item}, error));
  if (!((const shard *)cursor->state)->has_role[PART_IMAGE])
    return FAIL(error, STOKER_ERROR_SOURCE,
                "its sample has no image. In a shard, the members of a "
                "sample must follow one another.");
  return STOKER_OK;
}

const record_format webdataset_format = {.name = "WebDataset",
                                         .layout_size = sizeof(findings),
                                         .state_size = sizeof(shard),
                                         .survey = survey,
                                         .begin = begin,
                                         .end = end,
                                         .next = next};
