#include "codec/encoder.h"

#include <stdlib.h>

#include "codec/bounds.h"
#include "codec/encoding.h"
#include "codec/files/files.h"
#include "codec/mask.h"

enum {
  FILE_CHUNK_SIZE = 64 << 10, /* a file is always read whole, so small chunks would gain nothing */
  FIXED_MEMORY = 256 << 10    /* the libraries' own state, and a band */
};

struct image_encoder {
  source_rows rows;
  mask_reader masks;
  byte_buffer plain, packed;
  uint16_t peak;
};

image_encoder *image_encoder_create(void) {
  return calloc(1, sizeof(image_encoder));
}

void image_encoder_destroy(image_encoder *encoder) {
  if (!encoder)
    return;
  source_rows_free(&encoder->rows);
  mask_reader_free(&encoder->masks);
  buffer_free(&encoder->plain);
  buffer_free(&encoder->packed);
  free(encoder);
}

uint16_t image_encoder_peak(const image_encoder *encoder) {
  return encoder->peak;
}

static size_t most_stored(const source_rows *rows, bool is_mask) {
  if (is_mask)
    return mask_memory(&rows->image.format) + rows->bytes.size;
  if (rows->source == SOURCE_JPEG)
    return TILES_GROWTH * rows->bytes.size;
  if (rows->source == SOURCE_PNG)
    return PIXELS_GROWTH * rows->bytes.size + pixels_row_size(&rows->image.format);
  return raster_size(&rows->image) + rows->bytes.size;
}

size_t image_value_memory(const stoker_value *value, bool is_mask) {
  source_rows rows = {0};
  size_t memory = 0;
  if (source_rows_open(&rows, value, is_mask, NULL) == STOKER_OK)
    memory = FIXED_MEMORY + source_rows_memory(&rows) + most_stored(&rows, is_mask);
  source_rows_free(&rows);
  return memory;
}

static encoding begin(image_encoder *encoder, record_builder *record, uint16_t field,
                      image_info *info) {
  encoder->peak = 0;
  return (encoding){.record = record,
                    .start = record_here(record),
                    .field = field,
                    .size_limit = SIZE_MAX,
                    .info = info,
                    .peak = &encoder->peak,
                    .plain = &encoder->plain,
                    .packed = &encoder->packed};
}

static stoker_status end(image_encoder *encoder, const encoding *job, stoker_status status) {
  if (status != STOKER_OK)
    record_rewind(job->record, job->start);
  source_rows_close(&encoder->rows);
  mask_reader_close(&encoder->masks);
  encoder->plain.size = 0;
  scratch_trim(&encoder->plain);
  scratch_trim(&encoder->packed);
  return status;
}

static stoker_status keep_file(const encoding *job, uint8_t codec, stoker_error *error) {
  job->info->codec = codec;
  record_rewind(job->record, job->start);
  TRY(record_add_section(job->record, "DATA", job->field, true, (byte_span){0}, error));
  for (size_t at = 0; at < job->file.size; at += FILE_CHUNK_SIZE) {
    byte_span chunk = {job->file.data + at, MIN(FILE_CHUNK_SIZE, job->file.size - at)};
    TRY(record_add_chunk(job->record, chunk, error));
  }
  return STOKER_OK;
}

/* For the two formats that are converted only where that is exact and pays. */
static stoker_status convert_or_keep(source_rows *rows, encoding *job, stoker_error *error) {
  bool is_jpeg = rows->source == SOURCE_JPEG;
  job->size_limit = record_size(job->record) + GROWTH_ALLOWANCE +
                    (is_jpeg ? TILES_GROWTH : PIXELS_GROWTH) * job->file.size;
  job->info->codec = is_jpeg ? CODEC_TILES : CODEC_PIXELS;
  TRY(is_jpeg ? encode_jpeg(&rows->jpeg.reader, job, error) : encode_pixels(rows, job, error));
  return encoding_goes_on(job) ? STOKER_OK
                               : keep_file(job, is_jpeg ? CODEC_JPEG : CODEC_PNG, error);
}

static stoker_status encode_image(source_rows *rows, const stoker_value *value, stoker_store how,
                                  encoding *job, stoker_error *error) {
  TRY(source_rows_open(rows, value, false, error));
  job->file = rows->bytes;
  *job->info = raster_column(&rows->image, rows->source);
  uint8_t kept = how == STOKER_STORE_ORIGINAL ? KEPT_ASKED : KEPT_NOT;
  if (rows->source == SOURCE_JPEG || rows->source == SOURCE_PNG) {
    job->info->kept = kept;
    return convert_or_keep(rows, job, error);
  }
  if (rows->source != SOURCE_WEBP || webp_is_animated(job->file))
    return encode_pixels(rows, job, error);
  sample_row first; /* for which all are decoded */
  TRY(source_rows_next(rows, &first, error));
  job->info->kept = kept;
  return keep_file(job, CODEC_WEBP, error);
}

stoker_status image_encode_value(image_encoder *encoder, const stoker_value *value,
                                 stoker_store how, record_builder *record, uint16_t field,
                                 image_info *info, stoker_error *error) {
  encoding job = begin(encoder, record, field, info);
  return end(encoder, &job, encode_image(&encoder->rows, value, how, &job, error));
}

/* A mask becomes pixels however it grows: a PNG of one is tiny, and takes far longer to decode. */
static stoker_status encode_mask(image_encoder *encoder, const stoker_value *value,
                                 stoker_store how, const mask_target *target, encoding *job,
                                 stoker_error *error) {
  source_rows *rows = &encoder->rows;
  mask_reader *masks = &encoder->masks;
  TRY(source_rows_open(rows, value, true, error));
  TRY(mask_read(masks, rows, target->image, error));
  if (target->width) {
    TRY(mask_turn_upright(masks, target->width, target->height, error));
    masks->is_upright = false; /* as its image now is too */
  }
  *job->info = raster_column(&masks->mask, rows->source);
  job->info->flags |= masks->is_upright ? IMAGE_IS_UPRIGHT : 0;
  if (how == STOKER_STORE_ORIGINAL && rows->source == SOURCE_PNG && !masks->is_changed) {
    job->file = rows->bytes;
    job->info->kept = KEPT_ASKED;
    return keep_file(job, CODEC_PNG, error);
  }
  source_rows_open_raster(rows, &masks->mask);
  return encode_pixels(rows, job, error);
}

stoker_status mask_encode_value(image_encoder *encoder, const stoker_value *value, stoker_store how,
                                const mask_target *target, record_builder *record, uint16_t field,
                                image_info *info, stoker_error *error) {
  encoding job = begin(encoder, record, field, info);
  return end(encoder, &job, encode_mask(encoder, value, how, target, &job, error));
}
