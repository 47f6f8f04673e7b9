/* What encoder.c asks of each kind of source. */
#ifndef STOKER_CODEC_ENCODING_H
#define STOKER_CODEC_ENCODING_H

#include "codec/source_rows.h"
#include "format/image_info.h"
#include "format/record_builder.h"

enum { TILES_GROWTH = 2, PIXELS_GROWTH = 3 }; /* the most room to take, in times the file's size */

/* One image on its way into a record. */
typedef struct {
  byte_span file;
  record_builder *record;
  record_mark start;
  uint16_t field;
  size_t size_limit; /* of the record */
  image_info *info;
  uint16_t *peak;
  byte_buffer *plain, *packed; /* scratch */
} encoding;

/* Whether the file is still to be converted. Once it isn't, `info->kept` says why. */
static inline bool encoding_goes_on(const encoding *job) {
  if (job->info->kept == KEPT_NOT && record_size(job->record) > job->size_limit)
    job->info->kept = KEPT_SIZE;
  return job->info->kept == KEPT_NOT;
}

/* Each checks the whole of the open image, which `info` describes. While
 * encoding_goes_on, it also adds sections, which the caller takes back if that ends. */
stoker_status encode_jpeg(jpeg_reader *reader, const encoding *job, stoker_error *error);
stoker_status encode_pixels(source_rows *rows, const encoding *job, stoker_error *error);

#endif
