#include "codec/encoder.h"

#include <stdlib.h>

#include "codec/bounds.h"
#include "codec/encoding.h"
#include "codec/signature.h"

enum {
  FILE_CHUNK_SIZE = 64 << 10, /* a file is always read whole, so small chunks would gain nothing */
  FIXED_MEMORY = 256 << 10    /* the libraries' own state, and a band */
};

struct image_encoder {
  jpeg_reader jpeg;
  png_reader png;
  byte_buffer plain, packed;
};

image_encoder *image_encoder_create(void) {
  return calloc(1, sizeof(image_encoder));
}

void image_encoder_destroy(image_encoder *encoder) {
  if (!encoder)
    return;
  jpeg_reader_free(&encoder->jpeg);
  png_reader_free(&encoder->png);
  buffer_free(&encoder->plain);
  buffer_free(&encoder->packed);
  free(encoder);
}

static size_t jpeg_memory(byte_span file) {
  jpeg_reader reader = {0};
  size_t blocks = 0;
  if (jpeg_reader_open(&reader, file, STOKER_ERROR_SOURCE, NULL) == STOKER_OK) {
    for (int c = 0; c < reader.jpeg.num_components; c++) {
      const jpeg_component_info *component = &reader.jpeg.comp_info[c];
      /* The library's rows of samples, and a band of tiles, take no more than a second window. */
      size_t rows = reader.blocks.windowed ? WINDOW_ROWS : component->height_in_blocks;
      blocks += (rows + WINDOW_ROWS) * component->width_in_blocks;
    }
  }
  jpeg_reader_free(&reader);
  return blocks * sizeof(JBLOCK) + TILES_GROWTH * file.size;
}

static size_t png_memory(byte_span file) {
  enum { WORKING_ROWS = 5 }; /* two in the library, one read, one split and one packed */
  png_reader reader = {0};
  size_t rows = 0;
  if (png_reader_open(&reader, file, STOKER_ERROR_SOURCE, NULL) == STOKER_OK)
    rows = WORKING_ROWS + (reader.interlaced ? reader.format.height : 0);
  png_reader_free(&reader);
  return rows * pixels_row_size(&reader.format) + PIXELS_GROWTH * file.size;
}

size_t image_encode_memory(byte_span file) {
  uint8_t source;
  if (signature_identify(file, &source, NULL) != STOKER_OK)
    return 0;
  return FIXED_MEMORY + (source == SOURCE_JPEG ? jpeg_memory(file) : png_memory(file));
}

static stoker_status add_file(const encoding *job, stoker_error *error) {
  TRY(record_add_section(job->record, "DATA", job->field, true, (byte_span){0}, error));
  for (size_t at = 0; at < job->file.size; at += FILE_CHUNK_SIZE) {
    byte_span chunk = {job->file.data + at, MIN(FILE_CHUNK_SIZE, job->file.size - at)};
    TRY(record_add_chunk(job->record, chunk, error));
  }
  return STOKER_OK;
}

static stoker_status encode(image_encoder *encoder, encoding *job, record_mark start,
                            stoker_error *error) {
  TRY(signature_identify(job->file, &job->info->source, error));
  bool is_jpeg = job->info->source == SOURCE_JPEG;
  job->size_limit = record_size(job->record) + GROWTH_ALLOWANCE +
                    (is_jpeg ? TILES_GROWTH : PIXELS_GROWTH) * job->file.size;
  TRY(is_jpeg ? encode_jpeg(&encoder->jpeg, job, error) : encode_png(&encoder->png, job, error));
  if (encoding_goes_on(job)) {
    job->info->codec = is_jpeg ? CODEC_TILES : CODEC_PIXELS;
    return STOKER_OK;
  }
  job->info->codec = is_jpeg ? CODEC_JPEG : CODEC_PNG;
  record_rewind(job->record, start);
  return add_file(job, error);
}

stoker_status image_encode(image_encoder *encoder, byte_span file, stoker_store how,
                           record_builder *record, uint16_t field, image_info *info,
                           stoker_error *error) {
  *info = (image_info){.kept = how == STOKER_STORE_ORIGINAL ? KEPT_ASKED : KEPT_NOT};
  encoding job = {.file = file,
                  .record = record,
                  .field = field,
                  .info = info,
                  .plain = &encoder->plain,
                  .packed = &encoder->packed};
  record_mark start = record_here(record);
  stoker_status status = encode(encoder, &job, start, error);
  if (status != STOKER_OK)
    record_rewind(record, start);

  jpeg_reader_close(&encoder->jpeg);
  png_reader_close(&encoder->png);
  encoder->plain.size = 0;
  scratch_trim(&encoder->plain);
  scratch_trim(&encoder->packed);
  return status;
}
