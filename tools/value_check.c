#include "value_check.h"

#include "codec/exif.h"
#include "dsp/dsp.h"
#include "field_value.h"
#include "pack/text.h"

enum { ALL_PLANES = 4, BOTH_BYTES = 2 };

static stoker_status check_mask_size(const schema *schema, const store_row *row, image_info mask,
                                     stoker_error *error) {
  const schema_field *field = schema_first(schema, FIELD_IMAGE);
  image_info image = field ? image_info_load(row->columns + field->column_at) : (image_info){0};
  bool is_crossed = (mask.flags & IMAGE_IS_UPRIGHT) && orientation_transposes(image.orientation);
  if (image.codec == CODEC_NONE || (mask.width == (is_crossed ? image.height : image.width) &&
                                    mask.height == (is_crossed ? image.width : image.height)))
    return STOKER_OK;
  return FAIL(error, STOKER_ERROR_CORRUPT, "its size is not its image's");
}

static stoker_status check_image(value_checker *checker, const store_row *row, size_t number,
                                 stoker_error *error) {
  const schema *schema = store_schema(checker->store);
  image_info info = image_info_load(row->columns + schema->fields[number].column_at);
  if (info.codec == CODEC_NONE)
    return STOKER_OK;
  if (!image_size_is_valid(info.width, info.height) || info.orientation < 1 ||
      info.orientation > LAST_ORIENTATION)
    return FAIL(error, STOKER_ERROR_CORRUPT, "its size or its orientation is impossible");
  bool is_mask = schema->fields[number].type == FIELD_MASK;
  if (is_mask)
    TRY(check_mask_size(schema, row, info, error));
  if (!checker->decoder && !(checker->decoder = image_decoder_create()))
    return FAIL_MEMORY(error);
  image_decoder_ask(checker->decoder,
                    &(pixel_request){.channels = is_mask ? BOTH_BYTES : 0, .is_mask = is_mask});
  rect whole = {0, 0, (int32_t)info.width, (int32_t)info.height};
  int planes;
  TRY(image_decoder_start(checker->decoder, &checker->reader, number, &info, whole, &planes,
                          error));
  size_t stride = row_stride(whole.width);
  checker->value.size = 0;
  TRY(buffer_reserve(&checker->value, ALL_PLANES * stride, error));
  for (int32_t y = 0; y < whole.height; y++)
    TRY(image_decoder_row(checker->decoder, checker->value.data, stride, error));
  return STOKER_OK;
}

static stoker_status check_field(value_checker *checker, const store_row *row, size_t number,
                                 stoker_error *error) {
  field_type type = store_schema(checker->store)->fields[number].type;
  if (type == FIELD_IMAGE || type == FIELD_MASK)
    return check_image(checker, row, number, error);
  if (type != FIELD_CLASSES && type != FIELD_ARRAY && type != FIELD_TEXT)
    return STOKER_OK;
  bool has_value;
  byte_buffer *value = &checker->value;
  TRY(field_value_read(checker->store, row, &checker->reader, number, value, &has_value, error));
  if (has_value && type == FIELD_TEXT && !text_is_utf8((byte_span){value->data, value->size}))
    return FAIL(error, STOKER_ERROR_CORRUPT, "it is not UTF-8");
  return STOKER_OK;
}

stoker_status values_check(value_checker *checker, const store_row *row, stoker_error *error) {
  const schema *schema = store_schema(checker->store);
  TRY(record_open(&checker->reader, &row->place, error));
  for (size_t i = 0; i < schema->field_count; i++) {
    stoker_status status = check_field(checker, row, i, error);
    if (status != STOKER_OK) {
      error_prepend(error, "field \"%s\": ", schema->fields[i].name);
      return status;
    }
  }
  return STOKER_OK;
}

void value_checker_free(value_checker *checker) {
  image_decoder_destroy(checker->decoder);
  record_reader_free(&checker->reader);
  buffer_free(&checker->value);
}
